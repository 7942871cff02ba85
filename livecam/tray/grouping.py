"""`tray group`: k-means without labels."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from livecam.errors import SourceError
from livecam.images import Doubles
from livecam.options import GROUPS
from livecam.sinks.table import csv_bytes
from livecam.sinks.target import Target, check_targets, make_folder
from livecam.sources.folders import PathLike
from livecam.tray import describing, learners
from livecam.tray.learners import Targets, one_blas_thread
from livecam.tray.model import Classifier
from livecam.tray.samples import Samples, read_samples
from livecam.tray.training import with_and_without_sizes

TRIED_GROUPS = range(2, 11)
TABLE, REPORT = "groups.csv", "report.html"
_SILHOUETTE_SAMPLES = 3000
# With no labels to tell what matters, slight differences must count for less than in `train`.
_NOISE_FLOOR = 6


@dataclass(frozen=True, eq=False)
class Grouping:
    samples: Samples
    groups: Targets
    """Each sample's, from 0 for the largest."""
    standard: Doubles
    """The features that were clustered."""
    silhouettes: dict[int, float]
    rand_index: float | None
    """Adjusted, against the classes, where the input has any."""

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in np.bincount(self.groups)]


def group(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    groups: int | None = None,
    save_model: PathLike | None = None,
    features: Iterable[str] | None = None,
    scale: float | None = None,
    class_column: str | None = None,
    force: bool = False,
) -> Grouping:
    """Group the objects of pictures or the rows of a table; without `groups`, by silhouette."""
    families = describing.checked_families(features)
    counts = TRIED_GROUPS if groups is None else [GROUPS.checked(groups)]
    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = _files_to_write(output, save_model)
    check_targets(files.values(), force, map(Path, inputs))
    samples = read_samples(inputs, families, scale, class_column).of_families(families)
    with ExitStack() as stack:
        if TABLE in files:
            make_folder(files[TABLE].parent)
        targets = {name: stack.enter_context(Target(path, force)) for name, path in files.items()}
        result = _grouped(samples, counts)
        for name, target in targets.items():
            target.write(_content(name, result))
    return result


def _files_to_write(output: PathLike | None, model: PathLike | None) -> dict[str, Path]:
    files = {}
    if output and Path(output).suffix.lower() in (".html", ".htm"):
        files = {REPORT: Path(output), TABLE: Path(output).with_suffix(".csv")}
    elif output:
        files = {name: Path(output, name) for name in (REPORT, TABLE)}
    return files | ({"model": Path(model)} if model else {})


def _grouped(samples: Samples, counts: Iterable[int]) -> Grouping:
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score

    standard = _standardised(samples, samples.names)[0]
    distinct, wanted = len(np.unique(standard, axis=0)), list(counts)
    if distinct <= wanted[0]:
        raise SourceError(f"{wanted[0]} groups need more than {distinct} different objects")
    some = np.random.default_rng(0).permutation(len(standard))[:_SILHOUETTE_SAMPLES]
    distances, found, silhouettes = pairwise_distances(standard[some]), {}, {}
    for count in (count for count in wanted if count < distinct):
        with one_blas_thread:  # KMeans sets that itself, but not safely beside another thread.
            found[count] = KMeans(count, n_init=10, random_state=0).fit_predict(standard)
        labels = found[count][some]
        several = len(set(labels)) > 1
        silhouettes[count] = float(
            several and silhouette_score(distances, labels, metric="precomputed")
        )
    best = found[max(silhouettes, key=silhouettes.__getitem__)]
    by_size = np.argsort(np.argsort(-np.bincount(best), kind="stable"))[best]
    classes = samples.labels if len(set(samples.labels or ())) > 1 else None
    index = float(adjusted_rand_score(classes, by_size)) if classes else None
    return Grouping(samples, by_size, standard, silhouettes, index)


def _standardised(samples: Samples, names: list[str]) -> tuple[Doubles, dict[str, Any]]:
    features = describing.as_features(names, samples.columns(names))
    arrays = learners.standardising(names, features, _NOISE_FLOOR if samples.thumbnails else 0)
    return (features - arrays["mean"]) / arrays["scale"], arrays


def _content(name: str, result: Grouping) -> bytes:
    samples = result.samples
    if name == REPORT:
        from livecam.reports.groups import groups_page

        return groups_page(result)
    if name == TABLE:
        header = ["file", "id" if samples.thumbnails else "row", "group", "unit", *samples.names]
        rows = (
            [*origin, int(number) + 1, samples.unit, *(float(f"{value:.7g}") for value in values)]
            for origin, number, values in zip(
                samples.origins, result.groups, samples.values, strict=True
            )
        )
        return csv_bytes(header, rows)
    return with_and_without_sizes(samples, lambda names: _centroids(result, names)).to_bytes()


def _centroids(result: Grouping, names: list[str]) -> Classifier:
    standard, arrays = _standardised(result.samples, names)
    numbers = range(len(result.sizes))
    arrays["centroids"] = np.array([standard[result.groups == n].mean(axis=0) for n in numbers])
    arrays |= {"projection": np.eye(len(names)), **learners.familiar(standard, result.groups)}
    return Classifier("centroids", names, [f"group {n + 1}" for n in numbers], arrays)
