"""Listing inputs. Every command that takes a folder lists it here."""

import glob
import json
import logging
import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from livecam import urls
from livecam.errors import SourceError, reason
from livecam.options import PathLike
from livecam.runtime import system

RESULTS_LIST = ".livecam-results.json"
"""The names of what livecam has saved in a folder that lies among its inputs."""
# A disk's, a NAS's or a camera's own: previews, snapshots and what was deleted.
_SYSTEM_FOLDERS = {
    *("lost+found", "lost.dir", "found.000", "system volume information", "__macosx"),
    *("$recycle.bin", "recycler", "recycled", "network trash folder", "temporary items"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@transcode"),
    *("@__thumb", "@sharebin", "@tmp", "thmbnl", "avchdtn"),
}
_MOST_NAMED = 5

log = logging.getLogger(__name__)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Wildcards are expanded here, since no shell on Windows does it."""
    expanded = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        text = os.fspath(path)
        refuse_url(text)
        matches = []
        if not os.path.lexists(text) and ("*" in text or "?" in text):
            matches = _in_natural_order(map(Path, glob.glob(text.replace("[", "[[]"))))
        expanded += matches or [Path(text)]
    return expanded


def refuse_url(path: PathLike) -> None:
    if urls.is_url(text := os.fspath(path)):
        raise SourceError(f"{urls.shown(text)} is not a file; only `livecam run` opens an address")


def files_among(
    paths: PathLike | Iterable[PathLike],
    suffixes: Container[str],
    output: Path | None = None,
    recursive: bool = True,
    lacking: str = "nothing to work on",
) -> dict[Path, Path]:
    """The files given and those below the folders given, once each, with the folder of each.

    A missing file stays in, to be reported like a bad one. A job's results are not its next input:
    they are left out of sub-folders, and of the folder `output`. `lacking` is what an empty
    folder is said to hold.
    """
    listing = _Listing(suffixes, output, recursive)
    empty = []
    found: dict[str, tuple[Path, Path]] = {}
    for path in as_paths(paths):
        inside = [path]
        root = path.parent
        if os.path.isdir(path):
            inside = list(listing.below(path))
            root = path
            if not inside:
                empty.append(f"the folder {path} holds {lacking}")
        for file in inside:
            found.setdefault(os.path.realpath(file), (file, root))
    skipped = listing.what_was_skipped()
    if not any(os.path.lexists(file) for file, _ in found.values()):
        missing = [f"{file} does not exist" for file, _ in found.values()]
        problem = [*missing, *empty, "there is no file to work on"][0]
        raise SourceError(f"{problem}; skipped {skipped}" if skipped else problem)
    for problem in empty:
        log.warning("%s", problem)
    if skipped:
        log.info("Skipped %s", skipped)
    return dict(found.values())


def results_in(folder: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads((folder / RESULTS_LIST).read_bytes()))
    return set()


class _Listing:
    """Hidden files, such as macOS's `._` companions, are left out without a word."""

    def __init__(self, suffixes: Container[str], output: Path | None, recursive: bool) -> None:
        self._suffixes = suffixes
        self._recursive = recursive
        self._output = output and os.path.realpath(output)
        self._other_kinds = Counter[str]()
        self._folders = Counter[str]()
        self._results = 0

    def below(self, root: Path) -> Iterator[Path]:
        """Links come last, so that a folder that has both keeps its own name."""
        self._visited = {str(parent) for parent in root.resolve().parents}
        self._links: list[Path] = []
        try:
            yield from self._within(root, is_root=True)
        except OSError as error:
            raise SourceError(f"cannot list {root}: {reason(error)}") from error
        for link in self._links:  # It may grow meanwhile.
            yield from self._within_sub_folder(link)

    def what_was_skipped(self) -> str:
        parts = []
        for what, names in ("files of other kinds", self._other_kinds), ("folders", self._folders):
            if names:
                named = [name for name, _ in names.most_common(_MOST_NAMED)]
                more = ", …" if len(names) > _MOST_NAMED else ""
                parts.append(f"{what}: {names.total()} ({', '.join(named)}{more})")
        if self._results:
            parts.append(f"livecam's own results: {self._results}")
        return "; ".join(parts)

    def _within(self, folder: Path, is_root: bool = False) -> Iterator[Path]:
        real = os.path.realpath(folder)
        if real in self._visited:
            return
        self._visited.add(real)
        results = results_in(folder) if not is_root or real == self._output else set()
        for path in _in_natural_order(folder.iterdir()):
            if path.name.startswith("."):
                continue
            if not os.path.isdir(path):
                if path.name in results:
                    self._results += 1
                elif path.suffix.lower() in self._suffixes:
                    yield path
                else:
                    self._other_kinds[path.suffix.lower() or "no suffix"] += 1
            elif not self._recursive or _is_system_folder(path):
                self._folders[path.name] += 1
            elif path.is_symlink():
                self._links.append(path)
            else:
                yield from self._within_sub_folder(path)

    def _within_sub_folder(self, folder: Path) -> Iterator[Path]:
        try:
            yield from self._within(folder)
        except OSError:  # It is reported like a bad file, when it is opened.
            yield folder


def _is_system_folder(path: Path) -> bool:
    return path.name.lower() in _SYSTEM_FOLDERS or system.is_system_file(path.lstat())


def _in_natural_order(paths: Iterable[Path]) -> list[Path]:
    from natsort import natsorted, ns

    return natsorted(paths, alg=ns.PATH | ns.IGNORECASE)
