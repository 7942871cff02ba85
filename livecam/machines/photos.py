"""Labelled photos on disk, and their split into folds by source."""

import csv
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from livecam.errors import SourceError, reason
from livecam.machines.liveries import KINDS, Liveries, slug

NO_MACHINE, UNLABELLED = "none", "unlabelled"
MAIN_BRANDS = (
    *("john-deere", "claas", "new-holland", "case-ih"),
    *("massey-ferguson", "fendt", "deutz-fahr", "kubota"),
)
FOLDS = 5
TABLE = "photos.csv"
_COLUMNS = ("file", "brand", "source")


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    """A brand's slug, a taught name, `none` or `unlabelled`."""
    source: str
    """Photos of one source may show the same machine, so they are never split."""
    kind: str = ""


def read_folder(folder: Path) -> list[Photo]:
    """What a `photos.csv` in or beside the folder lists, or else one sub-folder a name."""
    from livecam.sources.pictures import pictures_in

    if not folder.is_dir():
        raise SourceError(
            f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist"
        )
    inside = folder.resolve()
    for table in (inside / TABLE, inside.with_name(TABLE) if inside.name == "photos" else None):
        if table and table.is_file():
            return read_table(table)
    photos = []
    for path in pictures_in(folder, recursive=True):
        name, *rest = path.relative_to(folder).parts
        if rest:  # Photos in a folder further down are of one occasion.
            photos.append(Photo(path, _as_name(name), f"{name}/{rest[0]}"))
    if not photos:
        raise SourceError(f"{folder} needs a sub-folder of photos for each name, and has none")
    return photos


def read_table(table: Path) -> list[Photo]:
    """A CSV with the columns file, brand and source, and perhaps kind. A title may come first."""
    try:
        lines = table.read_text("utf-8-sig").splitlines(keepends=True)
    except (OSError, UnicodeError) as error:
        raise SourceError(f"cannot read {table} as UTF-8 text: {reason(error)}") from error
    for delimiter in ",;\t":
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = ([" ".join(cell.splitlines()).strip() for cell in row] for row in reader)
        for row in rows:
            if set(_COLUMNS) <= set(columns := [name.lower() for name in row]):
                photos = [
                    _photo(table, dict(zip(columns, r, strict=False))) for r in rows if any(r)
                ]
                if photos:
                    return photos
    raise SourceError(f"{table} needs a header with {', '.join(_COLUMNS)}, and rows below it")


def _photo(table: Path, row: dict[str, str]) -> Photo:
    for name in (name for name in _COLUMNS if not row.get(name)):
        raise SourceError(f"{table} has no {name} in the row {','.join(row.values())!r}")
    if (kind := row.get("kind", "").lower()) not in (*KINDS, NO_MACHINE, ""):
        raise SourceError(
            f"{table} has the kind {kind!r} for {row['file']}; use {', '.join(KINDS)}"
        )
    path = table.parent / row["file"].replace("\\", "/")
    return Photo(path, _as_name(row["brand"]), row["source"], kind)


def _as_name(text: str) -> str:
    """A known brand's slug, however it is spelt; any other name as it is."""
    text = unicodedata.normalize("NFC", text)
    return slug(text) if slug(text) in _known_slugs() else text


@cache
def _known_slugs() -> set[str]:
    return {*Liveries().names, NO_MACHINE, UNLABELLED}


def split_by_source(photos: Sequence[Photo]) -> NDArray[np.int64]:
    """Each photo's fold. Names are spread as evenly as whole sources allow."""
    from sklearn.model_selection import StratifiedGroupKFold

    names, sources = [photo.name for photo in photos], [photo.source for photo in photos]
    folds = np.zeros(len(names), np.int64)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # Rare names are expected.
        for fold, (_, members) in enumerate(splitter.split(folds, names, sources)):
            folds[members] = fold
    return folds
