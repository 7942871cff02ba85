"""Listing folders."""

import logging
import os
from collections.abc import Container, Iterable
from pathlib import Path

from livecam.errors import SourceError, reason

PathLike = str | os.PathLike[str]

# A disk's or a NAS's own: previews, snapshots and what was deleted.
_SYSTEM_FOLDERS = {
    *("lost+found", "System Volume Information", "$RECYCLE.BIN", "@eaDir", "#recycle"),
    *("#snapshot", "@Recycle", "@Recently-Snapshot"),
}


def files_among(
    paths: PathLike | Iterable[PathLike], suffixes: Container[str], skip: Path | None = None
) -> dict[Path, Path]:
    """The files given and those below the folders given, once each, with the folder of each.

    A missing file stays in, to be reported like a bad one. Within a folder, what lies in the
    sub-folder `skip` is left out: a job's results are not its next input.
    """
    found: dict[str, tuple[Path, Path]] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        inside, root = [path], path.parent
        if os.path.isdir(path):
            inside, root = files_in(path, suffixes, recursive=True), path
            if (
                skip
                and (own := skip.resolve()) != path.resolve()
                and own.is_relative_to(path.resolve())
            ):
                inside = [file for file in inside if file.parent.resolve() != own]
            if not inside:
                logging.getLogger(__name__).warning("the folder %s holds nothing to work on", path)
        for file in inside:
            found.setdefault(os.path.realpath(file), (file, root))
    if not any(os.path.lexists(file) for file, _ in found.values()):
        missing = next((f"{file} does not exist" for file, _ in found.values()), None)
        raise SourceError(missing or "there is no file to work on")
    return dict(found.values())


def files_in(folder: Path, suffixes: Container[str], recursive: bool = False) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    from natsort import natsorted, ns

    try:
        entries = natsorted(
            folder.iterdir(), key=lambda path: path.name, alg=ns.PATH | ns.IGNORECASE
        )
    except OSError as error:
        raise SourceError(f"cannot list {folder}: {reason(error)}") from error
    found = []
    for path in (entry for entry in entries if not entry.name.startswith(".")):
        if not path.is_dir():
            found += [path] * (path.suffix.lower() in suffixes)
        elif recursive and not path.is_symlink() and path.name not in _SYSTEM_FOLDERS:
            try:
                found += files_in(path, suffixes, recursive)
            except SourceError:  # It is reported like a bad file, when it is opened.
                found.append(path)
    return found
