"""Tables as people save them: CSV in any of three separators, or a workbook's first sheet."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from livecam.errors import SourceError, reason
from livecam.imaging.images import Doubles

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
SUFFIXES = {".csv", ".tsv", ".txt", *WORKBOOKS}
MOST_BYTES = 200_000_000
_HEADER_WITHIN = 50
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
# One mark before three digits may be a decimal mark or set off thousands.
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def key_of(name: str) -> str:
    """Column names are the same in any letter case, and with any spaces or dashes."""
    return re.sub(r"[\W_]+", "", name).casefold()


@dataclass(frozen=True)
class Table:
    path: Path
    names: dict[str, str]
    """Each column's name as it is written, by its key."""
    cells: pd.DataFrame
    """Text, with the keys for columns and the file's row numbers for an index."""

    def __contains__(self, name: str) -> bool:
        return key_of(name) in self.names

    def __len__(self) -> int:
        return len(self.cells)

    def texts(self, name: str, needed: bool = True) -> list[str]:
        column = self.cells[key_of(name)]
        if needed:
            self.refuse(column == "", name, "is empty")
        return [" ".join(cell.splitlines()) for cell in column]

    def is_numeric(self, name: str) -> bool:
        """Most cells decide, so that a stray word is reported and does not drop the column."""
        column = self.cells[key_of(name)]
        return bool(
            column[column != ""].str.fullmatch(r"[-+−]?[\d.,\s']*\d[\deE.,+-]*").mean() > 0.5
        )

    def numbers(self, name: str) -> Doubles:
        column = self.cells[key_of(name)].str.replace("−", "-")
        self.refuse(column == "", name, "is empty")
        self.refuse(~column.str.fullmatch(_NUMBER), name, "is not a plain number")
        commas, points = (column.str.contains(mark, regex=False) for mark in ",.")
        if commas.any() and points.any():
            rarer = commas if commas.sum() <= points.sum() else points
            raise self.fault(int(rarer.argmax()), name, "mixes the decimal marks , and .")
        for mark, marked in ((",", commas), (".", points)):
            if marked.any() and column[marked].str.fullmatch(_EITHER).all():
                self._check_is_decimal(mark, int(marked.argmax()), name)
        values = np.array(column.str.replace(",", "."), np.float64)
        self.refuse(~np.isfinite(values), name, "is too large")
        return values

    def refuse(self, is_bad: ArrayLike, name: str, problem: str) -> None:
        """Raise an error about the first row that is bad, if any is."""
        if np.any(is_bad):
            raise self.fault(np.argmax(is_bad), name, problem)

    def fault(self, index: Any, name: str, problem: str) -> SourceError:
        key = key_of(name)
        cell = self.cells[key].iloc[index]
        where = f"row {self.cells.index[index]}"
        value = f"{cell[:40]!r} " if cell else "the cell "
        return SourceError(f"{self.path}, {where}, column {self.names[key]}: {value}{problem}")

    def _check_is_decimal(self, mark: str, index: int, name: str) -> None:
        """Other columns may tell. Otherwise a point is a decimal mark, and a comma is unclear."""
        cells = pd.Series(self.cells.to_numpy().ravel())
        plain = cells[cells.str.fullmatch(_NUMBER) & ~cells.str.fullmatch(_EITHER)]
        decimal = {one for one in ",." if plain.str.contains(one, regex=False).any()}
        if (decimal or {"."}) != {mark} and self.path.suffix.lower() not in WORKBOOKS:
            raise self.fault(
                index, name, "may be thousands or a fraction; save it without grouping"
            )


def read_table(path: Path, needed: Sequence[str] = ()) -> Table:
    """A title above the header, and empty rows and columns, are passed over."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise SourceError(f"{path} is past the limit of {MOST_BYTES // 10**6} MB for a table")
        grid = _sheet(path) if path.suffix.lower() in WORKBOOKS else _separated(path)
    except UnicodeError as error:
        raise SourceError(f"cannot read {path} as UTF-8 text; save it as CSV UTF-8") from error
    except SourceError:
        raise
    except Exception as error:  # The workbook readers have no common error class.
        raise SourceError(f"cannot read {path}: {reason(error)}") from error
    grid = grid.fillna("").apply(lambda column: column.astype(str).str.strip())
    grid.index += 1
    grid = grid[(grid != "").any(axis=1)]
    at = _header_row(grid, needed)
    table = None if at is None else _below_header(path, grid.iloc[at], grid.iloc[at + 1 :])
    if not table:
        wanted = f"a header with {', '.join(needed)}" if needed else "a header"
        raise SourceError(f"{path} needs {wanted}, and rows below it")
    return table


def _sheet(path: Path) -> pd.DataFrame:
    return pd.read_excel(path, header=None, dtype=str, na_filter=False, engine="calamine")


def _separated(path: Path) -> pd.DataFrame:
    text = path.read_text("utf-8-sig")
    # A header holds no numbers, so its separators are not decimal commas.
    lines = [
        re.sub(r'"[^"]*"|(?<=\d),(?=\d+\s*(?:[;\t]|$))', "", line)
        for line in text[: 1 << 18].split("\n")
    ]
    lines = [line for line in lines if line.strip()] or [""]
    separator = max(";\t,", key=lambda mark: sum(mark in line for line in lines))
    widest = max(line.count(separator) for line in text.split("\n")) + 1
    return pd.read_csv(
        io.StringIO(text),
        sep=separator,
        names=range(widest),
        dtype=str,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )


def _header_row(grid: pd.DataFrame, needed: Sequence[str]) -> int | None:
    """The first row that has the needed names, or that is nearly as full as any and no data."""
    top = grid.iloc[:_HEADER_WITHIN].to_numpy()
    filled = (top != "").sum(axis=1)
    for index, row in enumerate(top):
        if needed and set(map(key_of, needed)) <= set(map(key_of, row)):
            return index
        if not needed and filled[index] >= max(np.median(filled) - 1, min(2, filled.max())):
            numeric = sum(bool(re.fullmatch(_NUMBER, cell)) for cell in row)
            return index if numeric < filled[index] / 2 else None
    return None


def _below_header(path: Path, header: pd.Series, body: pd.DataFrame) -> Table:
    names: dict[str, str] = {}
    for position, name in enumerate(header):
        if key_of(name) in names:
            raise SourceError(f"{path}, row {header.name}: the column {name} is there twice")
        if key_of(name):
            names[key_of(name)] = name
        elif (
            position and (used := body.iloc[:, position] != "").any()
        ):  # The first may number them.
            where = f"row {body.index[int(used.argmax())]}, column {position + 1}"
            raise SourceError(f"{path}, {where}: a value in a column that has no name")
    cells = body.loc[:, [bool(key_of(name)) for name in header]].set_axis(list(names), axis=1)
    repeats = (cells == list(names.values())).all(axis=1)  # Tables that were pasted together.
    return Table(path, names, cells[~repeats])
