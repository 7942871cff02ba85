"""`fit-colors`: refitting `-k auto` to the counts that a user chose."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from livecam.color import count_model
from livecam.errors import SourceError
from livecam.files.tables import read_table
from livecam.files.targets import Target
from livecam.options import COLORS, PaletteOptions, PathLike
from livecam.runtime.threads import parallel_map
from livecam.sources.pictures import read_picture

LEAST_PICTURES = 3
_RIDGE_PENALTIES = 0.1, 1, 10, 100


@dataclass(frozen=True)
class CountReport:
    files: list[str]
    chosen: list[int]
    predicted: list[int]
    """For each picture, by a model fitted without it."""


def fit_colors(table: PathLike, output: PathLike, *, force: bool = False) -> CountReport:
    """Refit `colors="auto"` to pictures and the numbers of colours that you chose for them.

    Args:
        table: It has the columns `file` and `colors`. Files are named from its folder.
        output: The model file to write, for `color_model`.
        force: Replace that file if it exists.
    """
    rows = read_table(Path(table), needed=("file", "colors"))
    names, counts = rows.texts("file"), rows.numbers("colors")
    is_bad = (counts < COLORS.low) | (counts > COLORS.high) | (counts % 1 > 0)
    rows.refuse(is_bad, "colors", f"is not a whole number {COLORS}")
    if len(names) < LEAST_PICTURES:
        raise SourceError(f"{table} needs {LEAST_PICTURES} pictures, and has {len(names)}")
    paths = [Path(table).parent / name.replace("\\", "/") for name in names]
    with Target(Path(output), force, [Path(table), *paths]) as target:
        values = np.array(list(parallel_map(_statistics_of, paths)))
        trials = {penalty: _left_out(values, counts, penalty) for penalty in _RIDGE_PENALTIES}
        best = min(trials, key=lambda key: np.abs(np.log(trials[key] / counts)).mean())
        target.write(count_model.built_in().refitted(values, counts, best).to_bytes())
    return CountReport(names, counts.astype(int).tolist(), trials[best].tolist())


def _left_out(values: np.ndarray, counts: np.ndarray, penalty: float) -> np.ndarray:
    """Ten folds, or one for each picture where there are fewer."""
    predicted = np.empty(len(counts), int)
    folds = np.arange(len(counts)) % 10
    for fold in set(folds):
        rest = folds != fold
        model = count_model.built_in().refitted(values[rest], counts[rest], penalty)
        predicted[~rest] = [model.count_for(row) for row in values[~rest]]
    return predicted


def _statistics_of(path: Path) -> np.ndarray:
    return count_model.statistics(read_picture(path), PaletteOptions.quality)
