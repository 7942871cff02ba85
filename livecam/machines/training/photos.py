"""Labelled photos on disk, and their split into folds by source."""

import hashlib
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from livecam.errors import SourceError
from livecam.machines.brands.makes import KINDS, built_in_catalogue, find_make, slug
from livecam.machines.brands.namer import NO_MACHINE

UNLABELLED = "unlabelled"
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


def read_folder(folder: Path, suffixes: Container[str] | None = None) -> list[Photo]:
    """What a `photos.csv` in or beside the folder lists, or else one sub-folder a name."""
    from livecam.files.folders import files_among
    from livecam.sources.pictures import SUFFIXES

    if not folder.is_dir():
        raise SourceError(
            f"{folder} is not a folder" if folder.exists() else f"{folder} does not exist"
        )
    inside = folder.resolve()
    for table in (inside / TABLE, inside.with_name(TABLE) if inside.name == "photos" else None):
        if table and table.is_file():
            return read_table(table)
    photos = []
    lacking = "no sub-folder of photos for each name"
    for path in files_among(folder, suffixes or SUFFIXES, lacking=lacking):
        name, *rest = path.relative_to(folder).parts
        if rest:  # Photos in a folder further down are of one occasion.
            photos.append(Photo(path, _as_name(name), f"{name}/{rest[0]}"))
    if not photos:
        raise SourceError(f"{folder} holds {lacking}")
    return photos


def read_table(path: Path) -> list[Photo]:
    """A table with the columns file, brand and source, and perhaps kind."""
    from livecam.files import tables

    table = tables.read_table(path, needed=_COLUMNS)
    kinds = table.texts("kind", needed=False) if "kind" in table else [""] * len(table)
    for index, kind in enumerate(kinds):
        if kind.lower() not in (*KINDS, NO_MACHINE, ""):
            raise table.fault(index, "kind", f"is no kind; use {', '.join(KINDS)}")
    return [
        Photo(path.parent / file.replace("\\", "/"), _as_name(brand), source, kind.lower())
        for file, brand, source, kind in zip(*map(table.texts, _COLUMNS), kinds, strict=True)
    ]


def _as_name(text: str) -> str:
    """A known brand's slug, however it is spelt; any other name as it is."""
    text = unicodedata.normalize("NFC", text)
    if slug(text) in (NO_MACHINE, UNLABELLED):
        return slug(text)
    return find_make(text, built_in_catalogue()) or text


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:10]


def split_by_source(photos: Sequence[Photo]) -> NDArray[np.int64]:
    """Each photo's fold. Names are spread as evenly as whole sources allow."""
    from sklearn.model_selection import StratifiedGroupKFold

    names, sources = [photo.name for photo in photos], [photo.source for photo in photos]
    folds = np.zeros(len(names), np.int64)
    splitter = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    for fold, (_, members) in enumerate(splitter.split(folds, names, sources)):
        folds[members] = fold
    return folds
