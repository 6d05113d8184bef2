"""The least that makes a CZI or a LIF file, since their libraries only read."""

import struct

import numpy as np


def _segment(name, data):
    return struct.pack("<16sqq", name.encode(), len(data), len(data)) + data


def write_czi(path, tiles, micrometres, channels):
    """`tiles` are 8-bit planes, each with its start along some of X, Y, C, Z, S and M."""
    body, entries = b"", []
    for pixels, starts in tiles:
        sizes = {"X": pixels.shape[1], "Y": pixels.shape[0]}
        starts = {"X": 0, "Y": 0} | starts
        entry = struct.pack("<2siqii6xi", b"DV", 0, 544 + len(body), 0, 0, len(starts))
        for name, start in starts.items():
            size = sizes.get(name, 1)
            entry += struct.pack("<4siifi", name.encode(), start, size, 0, size)
        entries.append(entry)
        head = struct.pack("<iiq", 0, 0, pixels.size) + entry
        body += _segment("ZISRAWSUBBLOCK", head.ljust(256, b"\0") + pixels.tobytes())
    distances = "".join(
        f'<Distance Id="{a}"><Value>{micrometres}e-6</Value></Distance>' for a in "XY"
    )
    names = "".join(f'<Channel Name="{name}"/>' for name in channels)
    xml = (
        f"<ImageDocument><Metadata><Scaling><Items>{distances}</Items></Scaling><Information><Image>"
        f"<Dimensions><Channels>{names}</Channels></Dimensions></Image></Information></Metadata>"
        "</ImageDocument>"
    ).encode()
    directory = _segment("ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    metadata = _segment("ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    at = 544 + len(body)
    header = struct.pack("<ii8x32xiqqiq", 1, 0, 0, at, at + len(directory), 0, 0)
    path.write_bytes(_segment("ZISRAWFILE", header.ljust(512, b"\0")) + body + directory + metadata)


def write_lif(path, images, micrometres):
    """`images` are 8-bit planes by name."""
    elements, blocks = "", b""
    for number, (name, pixels) in enumerate(images.items()):
        axes = "".join(
            f'<DimensionDescription DimID="{axis}" NumberOfElements="{size}" Origin="0" Unit="m" '
            f'Length="{(size - 1) * micrometres}e-6" BitInc="0" BytesInc="{step}"/>'
            for axis, size, step in ((1, pixels.shape[1], 1), (2, len(pixels), pixels.shape[1]))
        )
        channel = (
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" '
            'NameOfMeasuredQuantity="" '
            'Min="0" Max="255" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" BitInc="0"/>'
        )
        elements += (
            f'<Element Name="{name}" UniqueID="{number}"><Data><Image><ImageDescription><Channels>'
            f"{channel}</Channels><Dimensions>{axes}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{pixels.size}" MemoryBlockID="M{number}"/></Element>'
        )
        key = f"M{number}".encode("utf-16-le")
        blocks += struct.pack(
            "<IIBQBI", 0x70, 14 + len(key), 0x2A, pixels.size, 0x2A, len(key) // 2
        )
        blocks += key + np.ascontiguousarray(pixels).tobytes()
    xml = (
        f'<LMSDataContainerHeader Version="2"><Element Name="root"><Children>{elements}</Children>'
        "</Element></LMSDataContainerHeader>"
    ).encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 0x70, len(xml) + 5, 0x2A, len(xml) // 2) + xml + blocks)
