"""Writing a file so that it is either whole or as it was."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors import MorphLearnError

PARTIAL = ".morphlearn-*.partial"


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block ends well.

    What can be made again need not be `durable`, which is to say safe from a power cut.
    """
    partial = path.parent / PARTIAL.replace("*", secrets.token_hex(8))
    try:
        yield partial
        if durable:
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise MorphLearnError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode(encoding, "backslashreplace"))
