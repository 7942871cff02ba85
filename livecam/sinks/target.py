"""Files to write. Nothing that exists is lost, and trouble shows before the work starts."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

from livecam.errors import OutputError, UsageError, reason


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
    """Write to `draft`, then leave the `with` block.

    A new file is written in place, so that it outlives a crash. An old one is replaced only at the
    end, by a draft written beside it. After a failure a draft is kept if it holds anything.
    """

    def __init__(self, path: Path, force: bool = False, inputs: Iterable[Path] = ()) -> None:
        check_target(path, force, inputs)
        self.path = self.draft = path
        with explained(path):
            if path.is_file():
                real = path.resolve()
                self.draft = _claim(real.parent, f"{real.stem[:100]}.partial", real.suffix)
            elif not path.exists():  # Pipes and devices are written as they are.
                path.resolve().touch(exist_ok=False)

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
            if self.draft.is_file() and self.draft.stat().st_size == 0:
                self.draft.resolve().unlink()
            elif failure is None and self.draft != self.path:
                os.replace(self.draft, self.path.resolve())

    def write(self, content: bytes) -> None:
        with self.writing():
            self.draft.write_bytes(content)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Explains a failure to write, and where the part before it is."""
        try:
            yield
        except OSError as error:
            partial = self.draft.is_file() and self.draft.stat().st_size > 0
            kept = f"; what was written is in {self.draft}" if partial else ""
            raise OutputError(f"cannot write {self.path}: {reason(error)}{kept}") from error


def output_paths(
    output: Path, suffixes: Mapping[Path, str], file_suffixes: Container[str], force: bool
) -> dict[Path, Path]:
    """Where the result of each input goes: into the folder `output` under the input's name and its
    given suffix, unless `output` names a file. All is checked before any work."""
    is_file = output.suffix.lower() in file_suffixes and not output.is_dir()
    if is_file and len(suffixes) > 1:
        raise UsageError(
            f"{output} names one file, but there are {len(suffixes)} inputs: name a folder"
        )
    paths, taken = {}, Counter[str]()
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
    """For files of livecam's own: after a kill, the old content is there or the new."""
    draft = path.with_name(f".{path.name}.partial")
    with explained(path):
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)


def make_folder(folder: Path) -> None:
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
        path = folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path
    raise AssertionError
