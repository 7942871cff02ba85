"""`tray group`: its table, its report and its model."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from livecam.files.spreadsheets import csv_bytes
from livecam.files.targets import Target, check_targets, make_folder
from livecam.options import GroupOptions, PathLike
from livecam.options.keywords import GroupKeywords
from livecam.tray.learn.clustering import Grouping, centroid_classifier, grouped
from livecam.tray.learn.learners import one_blas_thread
from livecam.tray.learn.report import groups_page
from livecam.tray.learn.samples import read_samples
from livecam.tray.learn.training import with_and_without_sizes
from livecam.tray.measure import descriptors

TRIED_GROUPS = range(2, 11)
TABLE, REPORT = "groups.csv", "report.html"


@GroupOptions.documented
def group(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    **keywords: Unpack[GroupKeywords],
) -> Grouping:
    """Sort objects, or a table's rows, into groups without labels.

    Args:
        paths: Pictures and folders of them, or a table.
        output: A folder for report.html and groups.csv.
    """
    options = GroupOptions.from_keywords("group", keywords)
    families = descriptors.checked_families(options.features)
    counts = TRIED_GROUPS if options.groups is None else [options.groups]
    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = _files_to_write(output, options.save_model)
    check_targets(files.values(), options.force, map(Path, inputs))
    samples = read_samples(inputs, families, options).of_families(families)
    # scikit-learn limits the threads itself, but not safely beside another thread.
    with one_blas_thread(), ExitStack() as stack:
        if TABLE in files:
            make_folder(files[TABLE].parent)
        targets = {
            name: stack.enter_context(Target(path, options.force)) for name, path in files.items()
        }
        result = grouped(samples, counts)
        for name, target in targets.items():
            target.write(_content(name, result, files))
    return result


def _files_to_write(output: PathLike | None, model: PathLike | None) -> dict[str, Path]:
    files = {}
    if output and Path(output).suffix.lower() in (".html", ".htm"):
        files = {REPORT: Path(output), TABLE: Path(output).with_suffix(".csv")}
    elif output:
        files = {name: Path(output, name) for name in (REPORT, TABLE)}
    return files | ({"model": Path(model)} if model else {})


def _content(name: str, result: Grouping, files: dict[str, Path]) -> bytes:
    samples = result.samples
    if name == REPORT:
        return groups_page(result, files[TABLE])
    if name == TABLE:
        header = ["file", "id" if samples.specimens else "row", "group", "unit", *samples.names]
        rows = (
            [*origin, int(number) + 1, samples.unit, *(float(f"{value:.7g}") for value in values)]
            for origin, number, values in zip(
                samples.origins, result.groups, samples.values, strict=True
            )
        )
        return csv_bytes(header, rows)
    return with_and_without_sizes(
        samples, lambda names: centroid_classifier(result, names)
    ).to_bytes()
