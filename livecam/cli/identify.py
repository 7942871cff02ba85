"""`livecam identify`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import print_table, progress_bar
from livecam.errors import SourceError

if TYPE_CHECKING:
    from livecam.machines.machine import Machine

log = logging.getLogger(__name__)


@options.taking(options.machine_group)
def identify(
    files: Annotated[list[Path], typer.Argument(help="Pictures, and folders of them.")],
    as_json: options.Json = False,
    output: Annotated[Path | None, options.output("Save annotated copies in this folder.")] = None,
    force: options.Force = False,
    **given: Any,
) -> int:
    """Name the machines in pictures."""
    from livecam.machines.detector import Detector
    from livecam.overlay.views import render_machines
    from livecam.sinks.pictures import picture_saver
    from livecam.sources.folders import as_paths, files_among
    from livecam.sources.pictures import SUFFIXES, read_picture
    from livecam.threads import in_order

    files = as_paths(files)
    paths = list(files_among(files, SUFFIXES, output))
    save = picture_saver(output, paths, force, files) if output else None
    detector = Detector.load(**given, progress=progress_bar)

    def examine(path: Path) -> "list[Machine] | SourceError":
        try:
            image = read_picture(path)
        except SourceError as error:
            return error
        machines = detector.identify(image)
        if save:
            save(path, render_machines(image, machines))
        return machines

    rows, status = [], 0
    with progress_bar("Identifying", len(paths)) as advance:
        for path, outcome in zip(paths, in_order(examine, paths), strict=True):
            if isinstance(outcome, SourceError):
                log.error("%s", outcome)
                status = 1
            if as_json:
                print(_json_line(path, outcome), flush=True)
            elif isinstance(outcome, list):
                rows += _rows(path, outcome)
            advance(1)
    if rows:
        print_table("", ("File", "Machine", "Kind", "Candidates", "Lettering", "Box"), rows)
    return status


def _json_line(path: Path, outcome: "list[Machine] | SourceError") -> str:
    if isinstance(outcome, SourceError):
        return json.dumps({"file": str(path), "machines": [], "error": str(outcome)})
    return json.dumps({"file": str(path), "machines": [machine.to_dict() for machine in outcome]})


def _rows(path: Path, machines: "list[Machine]") -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = [
        (
            path,
            machine.title,
            machine.kind,
            ", ".join(f"{c.brand} {c.confidence:.0%}" for c in machine.candidates[:2]),
            ", ".join(machine.lettering),
            " ".join(map(str, machine.box)),
        )
        for machine in machines
    ]
    return rows or [(path, "no machine", "", "", "", "")]
