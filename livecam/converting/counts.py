"""`fit-colors`: refitting `-k auto` to the counts that a user chose."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livecam.color import count_model
from livecam.errors import SourceError
from livecam.options import COLORS, QUALITY
from livecam.sinks.target import Target
from livecam.sources.folders import PathLike
from livecam.sources.pictures import read_picture
from livecam.sources.tables import read_table
from livecam.threads import in_order

LEAST_PICTURES = 3
_STIFFNESSES = 0.1, 1, 10, 100


@dataclass(frozen=True)
class CountReport:
    files: list[str]
    chosen: list[int]
    predicted: list[int]
    """For each picture, by a model fitted without it."""


def fit_colors(table: PathLike, output: PathLike, *, force: bool = False) -> CountReport:
    """`table` has the columns `file` and `colors`. Files are named from the table's folder."""
    rows = read_table(Path(table), needed=("file", "colors"))
    names, counts = rows.texts("file"), rows.numbers("colors")
    for index in np.flatnonzero((counts < COLORS.low) | (counts > COLORS.high) | (counts % 1 > 0)):
        raise rows.fault(
            index, "colors", f"is not a whole number from {COLORS.low} to {COLORS.high}"
        )
    if len(names) < LEAST_PICTURES:
        raise SourceError(f"{table} needs {LEAST_PICTURES} pictures, and has {len(names)}")
    paths = [Path(table).parent / name.replace("\\", "/") for name in names]
    with Target(Path(output), force, [Path(table), *paths]) as target:
        values = np.array(
            list(
                in_order(lambda p: count_model.statistics(read_picture(p), QUALITY.default), paths)
            )
        )
        trials = {stiffness: _left_out(values, counts, stiffness) for stiffness in _STIFFNESSES}
        best = min(trials, key=lambda key: np.abs(np.log(trials[key] / counts)).mean())
        target.write(count_model.built_in().refitted(values, counts, best).to_bytes())
    return CountReport(names, counts.astype(int).tolist(), trials[best].tolist())


def _left_out(values: np.ndarray, counts: np.ndarray, stiffness: float) -> np.ndarray:
    """Ten folds, or one for each picture where there are fewer."""
    predicted, folds = np.empty(len(counts), int), np.arange(len(counts)) % 10
    for fold in set(folds):
        rest = folds != fold
        model = count_model.built_in().refitted(values[rest], counts[rest], stiffness)
        predicted[~rest] = [model.count_for(row) for row in values[~rest]]
    return predicted
