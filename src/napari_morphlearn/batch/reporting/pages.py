"""Filling in the HTML templates. Whatever they are given stays text."""

from pathlib import Path
from typing import Any

import jinja2

from ...io.atomic import replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> None:
    text = _TEMPLATES.get_template(f"{template}.html.j2").render(**values)
    content = text.encode("utf-8", "backslashreplace")
    if not path.exists() or path.read_bytes() != content:
        with replacing(path, durable=False) as partial:
            partial.write_bytes(content)
