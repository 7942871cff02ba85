"""CSV files that open properly in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import BinaryIO

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """UTF-8 with the mark that Excel needs. Text that would run as a formula gets an apostrophe."""
    text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
    csv.writer(text).writerows(map(_cell, row) for row in chain([header], rows))
    text.detach()


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    file = io.BytesIO()
    write_csv(file, header, rows)
    return file.getvalue()


def cell_text(cell: str) -> str:
    """The text that `csv_bytes` was given."""
    return cell[1:] if cell.startswith("'") and _cell(cell[1:]) == cell else cell


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and (value.lstrip(" ") or value).startswith(_FORMULA_STARTS):
        return "'" + value
    return value
