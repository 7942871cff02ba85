"""Listing folders."""

from collections.abc import Container
from pathlib import Path

from natsort import natsorted, ns

from livecam.errors import SourceError, reason

# At the top of a disk, and closed to its user.
_SYSTEM_FOLDERS = {"lost+found", "System Volume Information", "$RECYCLE.BIN"}


def files_in(folder: Path, suffixes: Container[str], recursive: bool = False) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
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
            found += files_in(path, suffixes, recursive)
    return found
