"""Joining tables, and writing CSV files in which users' text stays text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .atomic import write_text


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One under another. Empty ones are left out, since their columns' types mean nothing."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _inert(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    starts_a_formula = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
    return "'" + value if starts_a_formula else value


def write_table(path: Path, table: pd.DataFrame) -> None:
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: text[name].map(_inert) for name in text})
    content = safe.to_csv(index=False, float_format="%.10g", lineterminator="\r\n")
    # Excel takes a file for UTF-8 only if it starts with a byte order mark. Plain ASCII needs none.
    write_text(path, content, "utf-8" if content.isascii() else "utf-8-sig")
