"""The cache of the graphs that are built from downloaded weights."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from livecam.errors import WeightsError, reason
from livecam.machines.network.weights import cache_folder

if TYPE_CHECKING:
    from livecam.machines.network.graph import GraphBuilder

GRAPH_VERSION = 4
"""Raise it when a graph is built differently, so that cached ones are not used."""


def _stamp(path: Path) -> str:
    files = path.stat(), path.with_suffix(".data").stat()
    return repr([(status.st_size, status.st_mtime_ns) for status in files])


def _is_as_built(path: Path) -> bool:
    """Damaged weights would load, and find nothing."""
    with suppress(OSError, ValueError):
        return path.with_suffix(".built").read_text() == _stamp(path)
    return False


def cached_graph(key: str, build: "Callable[[GraphBuilder], list[str]]") -> Path:
    """`build` adds the nodes and names the outputs. `key` stands for all that it depends on."""
    digest = hashlib.sha256(f"{GRAPH_VERSION} {key}".encode()).hexdigest()[:16]
    path = cache_folder() / f"{digest}.onnx"
    data = path.with_suffix(".data")
    if _is_as_built(path):
        return path

    from filelock import FileLock

    from livecam.machines.network.graph import GraphBuilder

    try:
        with FileLock(path.with_suffix(".lock")):
            if _is_as_built(path):  # Another process was quicker.
                return path
            path.unlink(missing_ok=True)
            draft = path.with_suffix(".partial")
            data.unlink(missing_ok=True)  # Another process may have it mapped.
            with data.open("wb") as data_file, draft.open("wb") as graph_file:
                builder = GraphBuilder(data_file)
                graph_file.write(builder.serialized(build(builder)))
                for file in (data_file, graph_file):
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
            path.with_suffix(".built").write_text(_stamp(path))
    except OSError as error:
        raise WeightsError(f"cannot prepare a model in {path.parent}: {reason(error)}") from error
    return path
