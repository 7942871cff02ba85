"""What is grouped or learnt from: the objects of pictures, or the rows of a table."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from livecam.errors import SourceError, UsageError
from livecam.files.folders import files_among
from livecam.imaging import boxes
from livecam.imaging.images import Doubles, Floats, Image, shrunk, size_of
from livecam.options import PathLike, SampleOptions, TrayOptions
from livecam.runtime.threads import parallel_map
from livecam.sources import pictures
from livecam.tray.counting import PLACE_COLUMNS, TrayCounter
from livecam.tray.measure import descriptors
from livecam.tray.measure.geometry import MEASURES
from livecam.tray.tally import TrayObject

if TYPE_CHECKING:
    from livecam.files.tables import Table

MOST_SAMPLES = 200_000
CLASS_COLUMNS = "class", "label", "variety", "species"
_NOT_FEATURES = {
    *PLACE_COLUMNS,
    "group",
    "row",
    "no",
    "nr",
    "index",
    "number",
    "unnamed0",
    "atedge",
    "doubt",
}
# In a picture for learning, what is smaller than this part of its largest object is a stray.
_STRAY_SHARE = 0.2
_THUMBNAIL_SIDE, _OUTLINE_POINTS = 96, 48

_LEAST_CHANGES = 5
_COUNTING_SHARE = 0.75
# Ties that chance should have made, before their absence counts: at least, and for each one found.
_LEAST_TIES, _TIE_MARGIN = 8, 10
# The median over the mean. For the gaps of a measure that the table is sorted by, it is under 0.7.
_EVEN_STEPS = 0.8

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Specimen:
    """How an object looks."""

    thumbnail: Image
    size: tuple[float, float]
    """Of what the thumbnail shows, in the samples' unit."""
    outline: Floats
    """In its picture."""


@dataclass(frozen=True, eq=False)
class Samples:
    names: list[str]
    values: Doubles
    labels: list[str] | None
    origins: list[tuple[str, int]]
    """A picture and an object's id, or a table and a row's number."""
    unit: str
    """`mm`, `px`, or `table` where a table does not say."""
    specimens: list[Specimen] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    counters: dict[str, str] = field(default_factory=dict)
    """The columns that only number the rows, each with its name as it is written."""

    def columns(self, names: Sequence[str]) -> Doubles:
        return self.values[:, [self.names.index(name) for name in names]]

    def of_families(self, families: Sequence[str]) -> "Samples":
        names = [
            n for n in self.names if descriptors.FAMILY_OF.get(n, descriptors.OTHER) in families
        ]
        # In a picture, extent tells how an object happened to lie.
        names = [name for name in names if name != "Extent" or not self.specimens]
        for name in (name for name in names if name in self.counters):
            log.info("The column %s only numbers the rows, so it is left out", self.counters[name])
        names = [name for name in names if name not in self.counters]
        if not names:
            raise SourceError(f"{self.origins[0][0]} has no {' or '.join(families)} measures")
        return replace(self, names=names, values=self.columns(names))

    def rows(self, chosen: Sequence[int]) -> "Samples":
        return replace(
            self,
            values=self.values[list(chosen)],
            labels=self.labels and [self.labels[i] for i in chosen],
            origins=[self.origins[i] for i in chosen],
            specimens=self.specimens and [self.specimens[i] for i in chosen],
        )

    def without_duplicates(self) -> "Samples":
        return self.rows(np.sort(np.unique(self.values, axis=0, return_index=True)[1]).tolist())


def read_samples(
    paths: PathLike | Iterable[PathLike],
    families: Sequence[str],
    options: SampleOptions,
    labelled: bool = False,
) -> Samples:
    """One table, or pictures. A picture's class is the sub-folder that it lies in."""
    from livecam.files import tables

    files = files_among(paths, pictures.SUFFIXES)
    if not any(path.suffix.lower() in tables.SUFFIXES for path in files):
        return _of_pictures(files, families, options, labelled)
    if options.coin:
        raise UsageError("--coin is for pictures; a table takes --scale")
    if len(files) > 1:
        raise UsageError("give one table, or pictures, but not both or several tables")
    return _of_table(
        tables.read_table(next(iter(files))), options.scale, options.class_column, labelled
    )


def _of_pictures(
    files: dict[Path, Path], families: Sequence[str], options: SampleOptions, labelled: bool
) -> Samples:
    counter = TrayCounter(TrayOptions(scale=options.scale, coin=options.coin))
    folders = {f: f.relative_to(root).parts[:-1] for f, root in files.items()}
    if labelled and not all(folders.values()):
        loose = next(file for file, parts in folders.items() if not parts)
        raise SourceError(f"{loose} has no class: put pictures in a sub-folder for each class")

    def examine(path: Path) -> list[tuple[int, dict[str, float], Specimen]] | str:
        try:
            image = pictures.read_picture(path)
            tally = counter.count(image)
        except SourceError as error:
            return str(error) if str(path) in str(error) else f"{path} is {error}"
        objects = tally.objects
        if tally.doubt and len(objects) > 1:
            log.warning("the objects of %s are unsure: %s", path, tally.doubt)
        largest = max((one.blob.area for one in objects), default=0)
        least = _STRAY_SHARE * largest if labelled else 0
        return [
            (
                one.id,
                descriptors.describe(one.crop, one.blob, one.unit, families),
                _specimen(image, one),
            )
            for one in objects
            if one.blob.area >= least
        ]

    outcomes = dict(zip(files, parallel_map(examine, files), strict=True))
    failures = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
    for path in (path for path, outcome in outcomes.items() if not outcome):
        log.warning("no object was found in %s", path)
    found = [(path, *one) for path, own in outcomes.items() if isinstance(own, list) for one in own]
    if not found:
        raise SourceError(failures[0] if failures else "no object was found in any picture")
    labels = [unicodedata.normalize("NFC", folders[p][0]) for p, *_ in found if folders[p]]
    return Samples(
        list(found[0][2]),
        np.array([list(values.values()) for _, _, values, _ in found]),
        labels if len(labels) == len(found) else None,
        [(str(path), id) for path, id, *_ in found],
        counter.unit,
        [specimen for *_, specimen in found],
        failures,
    )


def _specimen(image: Image, one: TrayObject) -> Specimen:
    crop = boxes.cropped(image, boxes.grown(np.array(one.box, float), 0.1))
    width, height = (side * one.unit / one.zoom for side in size_of(crop))
    outline = one.outline[:: 1 + len(one.outline) // _OUTLINE_POINTS].astype(np.float32)
    return Specimen(shrunk(crop, _THUMBNAIL_SIDE).copy(), (width, height), outline)


def _of_table(
    table: "Table", scale: float | None, class_column: str | None, labelled: bool
) -> Samples:
    from livecam.files.tables import key_of

    if len(table) > MOST_SAMPLES:
        raise SourceError(f"{table.path} is past the limit of {MOST_SAMPLES} rows")
    classes = _class_column(table, class_column, labelled)
    known = {key_of(name): name for name in descriptors.FAMILY_OF} | {"aspectratio": "AspectRation"}
    keys = [key for key in table.names if key not in {*_NOT_FEATURES, key_of(classes or "")}]
    columns = {known.get(k, k): k for k in keys if k in known or table.is_numeric(k)}
    if not columns:
        raise SourceError(f"{table.path} has no column of numbers")
    # In a fixed order, so that the order of a file's columns changes nothing.
    names = [
        *(n for n in descriptors.FAMILY_OF if n in columns),
        *sorted(columns.keys() - known.values()),
    ]
    values = np.column_stack([table.numbers(columns[n]) for n in names])
    unit = _unit_of(table)
    if scale and unit == "mm":
        raise UsageError(f"{table.path} is in millimetres already, so it takes no --scale")
    for column, name in enumerate(names):
        if power := MEASURES.get(name):
            table.refuse(values[:, column] <= 0, columns[name], "must be more than 0")
            values[:, column] /= (scale or 1) ** power
    origins = [(str(table.path), int(row)) for row in table.cells.index]
    labels = _one_spelling(table.texts(classes)) if classes else None
    counters = {
        name: table.names[name]
        for name, column in zip(names, values.T, strict=True)
        if name not in descriptors.FAMILY_OF and is_running_number(column)
    }
    return Samples(names, values, labels, origins, "mm" if scale else unit, counters=counters)


def _class_column(table: "Table", wanted: str | None, labelled: bool) -> str | None:
    for name in [wanted] if wanted else CLASS_COLUMNS:
        if name in table and any(table.texts(name, needed=False)):
            return name if labelled or all(table.texts(name, needed=False)) else None
    if wanted or labelled:
        raise SourceError(f"{table.path} has no column {wanted or 'Class'}; see --class-column")
    return None


def _unit_of(table: "Table") -> str:
    units = [unit.lower() for unit in table.texts("unit")] if "unit" in table else ["table"]
    for index, unit in enumerate(units):
        if unit != units[0] or unit not in ("mm", "px", "table"):
            raise table.fault(index, "unit", "must be mm or px, and the same in every row")
    return units[0]


def _one_spelling(labels: list[str]) -> list[str]:
    """`Seker` and `SEKER.` are one class, spelt as it most often is."""
    usual: dict[str, str] = {}
    spelling = {
        label: usual.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        for label, _ in Counter(labels).most_common()
    }
    return [spelling[label] for label in labels]


def is_running_number(column: Doubles) -> bool:
    steps = np.diff(column)
    changes = steps[steps != 0]
    if len(changes) < _LEAST_CHANGES:
        return False
    if (column % 1 == 0).all() and (_counts(changes) or _never_ties(column)):
        return True
    return bool((steps > 0).all() and np.median(steps) > _EVEN_STEPS * steps.mean())


def _counts(changes: Doubles) -> bool:
    """In equal steps, though it may start again for each class."""
    return bool(np.unique(changes, return_counts=True)[1].max() >= _COUNTING_SHARE * len(changes))


def _never_ties(column: Doubles) -> bool:
    """In any order. Whole measures that lie so close together would often be equal by chance."""
    distinct = np.unique(column)
    gaps = np.diff(distinct)
    expected = len(column) * gaps.min() / np.median(gaps) / 3
    is_dense = np.median(gaps) <= 4 * gaps.min()
    return bool(is_dense and expected > _LEAST_TIES + _TIE_MARGIN * (len(column) - len(distinct)))
