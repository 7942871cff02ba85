"""Files to write. Nothing that exists is lost, and trouble shows before the work starts."""

import json
import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO, Self

from livecam.errors import InUseError, OutputError, UsageError, reason
from livecam.files.folders import RESULTS_LIST, results_in
from livecam.urls import is_url


def check_target(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    with explained(path):
        if not path.exists():
            return
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise OutputError(f"{path} is an input, and inputs are never overwritten")
        if path.is_dir():
            raise OutputError(f"cannot write {path}: it is a folder")
        if path.is_file() and not force:
            raise OutputError(f"{path} exists; add --force to replace it")


class Target:
    """Write to `draft`, then leave the `with` block. Only then does the file get its name.

    A `growing` one, such as a recording, is of use before its end. It is written in place if it is
    new, so that it outlives a crash, and its draft is kept after a failure.
    """

    growing = True

    def __init__(
        self, path: Path, force: bool = False, inputs: Iterable[Path] = (), growing: bool = False
    ) -> None:
        check_target(path, force, inputs)
        self.path = self.draft = path
        self.growing = growing
        with explained(path):
            if path.exists() and not path.is_file():  # Pipes and devices are written as they are.
                return
            real = path.resolve()
            if growing and not path.exists():
                real.touch(exist_ok=False)
            else:
                stem = real.stem[:50] if growing else f".{real.stem[:50]}"
                self.draft = _claim(real.parent, f"{stem}.partial", real.suffix)

    @classmethod
    def fresh(cls, folder: Path, suffix: str, prefix: str = "livecam") -> Self:
        """A new file, named by the time."""
        target = cls.__new__(cls)
        with explained(folder):
            stem = f"{prefix}-{datetime.now():%Y%m%d-%H%M%S}"
            target.path = target.draft = _claim(folder, stem, suffix)
        return target

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with explained(self.path):
            if not self.draft.is_file():
                return
            if self.draft.stat().st_size == 0 or (failure and not self.growing):
                self.draft.resolve().unlink()
            elif failure is None and self.draft != self.path:
                try:
                    move_over(self.draft, self.path.resolve())
                except InUseError as error:
                    aside = Target.fresh(self.draft.parent, self.path.suffix, self.path.stem).path
                    self.draft.replace(aside)
                    raise InUseError(f"{error}; the new one is {aside.name}") from error

    def write(self, content: bytes) -> None:
        with self.writing():
            self.draft.write_bytes(content)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Explains a failure to write, and where the part before it is."""
        try:
            yield
        except OSError as error:
            partial = self.growing and self.draft.is_file() and self.draft.stat().st_size > 0
            kept = f"; what was written is in {self.draft}" if partial else ""
            raise OutputError(f"cannot write {self.path}: {reason(error)}{kept}") from error


def output_paths(
    output: Path,
    suffixes: Mapping[Path, str],
    file_suffixes: Container[str],
    force: bool,
    given: Iterable[Path] = (),
) -> dict[Path, Path]:
    """Where the result of each input goes: into the folder `output` under the input's name and its
    given suffix, unless `output` names a file. All is checked before any work.

    Results that lie within a folder among the paths `given` are noted, to be no input next time.
    """
    is_file = output.suffix.lower() in file_suffixes and not output.is_dir()
    if is_file and len(suffixes) > 1:
        raise UsageError(
            f"{output} names one file, but there are {len(suffixes)} inputs: name a folder"
        )
    paths = {}
    taken = Counter[str]()
    for source, suffix in suffixes.items():
        name = first = f"{source.stem}{suffix}"
        while taken[name.casefold()]:
            taken[first.casefold()] += 1
            name = f"{source.stem}-{taken[first.casefold()]}{suffix}"
        taken[name.casefold()] = 1
        paths[source] = output if is_file else output / name
    check_targets(paths.values(), force, suffixes)
    if is_file:
        with Target(output, force):  # Fails now if it cannot be written, and leaves nothing.
            pass
    else:
        make_folder(output)
    folder = output.parent if is_file else output
    if any(path.is_dir() and folder.resolve().is_relative_to(path.resolve()) for path in given):
        names = results_in(folder) | {path.name for path in paths.values()}
        write_whole(folder / RESULTS_LIST, json.dumps(sorted(names)).encode())
    return paths


def check_targets(paths: Iterable[Path], force: bool, inputs: Iterable[Path]) -> None:
    identities = {_identity(source): source for source in inputs if os.path.exists(source)}
    for path in paths:
        twin = identities.get(_identity(path)) if os.path.exists(path) else None
        check_target(path, force, [twin] if twin else [])


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """For files of livecam's own: after a kill, the old content is there or the new."""
    draft = path.with_name(f".{path.name}.partial")
    with explained(path):
        path.parent.mkdir(exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
            move_over(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def move_over(source: Path, path: Path) -> None:
    """Windows neither moves nor replaces a file that is open, as a table is in Excel."""
    try:
        os.replace(source, path)
    except PermissionError as error:
        raise InUseError(f"cannot replace {path}: it is open in another program") from error


def make_folder(folder: Path) -> None:
    if is_url(str(folder)):
        raise UsageError(f"cannot save to {folder}: name a folder")
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _claim(folder, ".livecam", "").unlink()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise OutputError(f"cannot write {path}: its folder does not exist") from error
    except (OSError, RuntimeError) as error:  # A loop of links is the latter.
        raise OutputError(f"cannot write {path}: {reason(error)}") from error


def _claim(folder: Path, stem: str, suffix: str) -> Path:
    for number in count(1):
        path = folder / (f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path
    raise AssertionError
