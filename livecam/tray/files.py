"""`tray count` over many pictures: an annotated copy of each, and one table."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from livecam.errors import SourceError
from livecam.overlay.effects import render_tray
from livecam.sinks.pictures import FORMATS, picture_saver
from livecam.sinks.table import csv_bytes
from livecam.sinks.target import Target, check_target
from livecam.sources import pictures
from livecam.sources.folders import PathLike, as_paths, files_among
from livecam.threads import in_order
from livecam.tray import profiles
from livecam.tray.counting import Sorter
from livecam.tray.measuring import MEASURES
from livecam.tray.tally import Tally

TABLE = "objects.csv"
PLACE_COLUMNS = "file", "id", "label", "left", "top", "right", "bottom", "at_edge", "unit"


def count_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    profile: bool = False,
    force: bool = False,
    **options: Any,
) -> Iterator[tuple[Path, Tally | SourceError]]:
    """Each picture with its tally or its error. The table is complete when all have been taken."""
    folder, sorter = Path(output) if output else None, Sorter(**options)
    given = as_paths(paths)
    files = list(files_among(given, pictures.SUFFIXES, folder))
    with ExitStack() as stack:
        save, target, rows = None, None, list[list[object]]()
        if folder:
            one = folder.suffix.lower() in FORMATS and not folder.is_dir()
            table = folder.with_suffix(".csv") if one else folder / TABLE
            check_target(table, force, files)
            save = picture_saver(folder, files, force, given)
            target = stack.enter_context(Target(table, force))

        def examine(path: Path) -> Tally | SourceError:
            try:
                image = pictures.read_picture(path)
                tally = sorter.count(image)
            except SourceError as error:
                return error if str(path) in str(error) else SourceError(f"{path} is {error}")
            if save:
                save(path, render_tray(image, tally))
            return tally

        for path, outcome in zip(files, in_order(examine, files), strict=True):
            if target and isinstance(outcome, Tally):
                rows += _rows(path, outcome, profile)
            yield path, outcome
        if target:
            header = [*PLACE_COLUMNS, *MEASURES, "Red", "Green", "Blue", *profiles.NAMES * profile]
            target.write(csv_bytes(header, rows))


def _rows(path: Path, tally: Tally, profile: bool) -> Iterator[list[object]]:
    for one in tally.objects:
        record = one.to_dict()
        place = str(path), one.id, one.label, *one.box, one.at_edge, tally.unit
        more = one.profile.round(4).tolist() if profile else []
        yield [*place, *(record[name] for name in MEASURES), *bytes.fromhex(one.color[1:]), *more]
