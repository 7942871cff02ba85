"""Models on disk: safetensors, which holds arrays and text and nothing that runs."""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from livecam.errors import ModelError, reason

Arrays = dict[str, NDArray[Any]]
_CHECKSUM = "crc32"
_LONGEST_ZERO_TAIL_BYTES = 64


def stored_bytes(key: str, version: int, header: Mapping[str, Any], arrays: Arrays) -> bytes:
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps({"version": version, **header, _CHECKSUM: _checksum(packed)})
    return bytes(safetensors.numpy.save(packed, {key: text}))


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum


def _check_is_whole(path: Path, arrays: Arrays, checksum: int | None) -> None:
    """A copy that was cut off often has its full size, and ends in zeros. That is all that can be
    told of a file from before checksums."""
    if checksum is None:
        is_whole = not path.read_bytes().endswith(bytes(_LONGEST_ZERO_TAIL_BYTES))
    else:
        is_whole = checksum == _checksum(arrays)
    if not is_whole:
        raise ValueError("it is damaged")


def read_stored[Model](
    path: Path,
    key: str,
    newest: int,
    maker: str,
    assemble: Callable[[dict[str, Any], Arrays], Model],
) -> Model:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[key])
            if (version := header.pop("version")) > newest:
                raise ModelError(f"{path} has format {version}; upgrade livecam to open it")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        _check_is_whole(path, arrays, header.pop(_CHECKSUM, None))
        return assemble(header, arrays)
    except OSError as error:
        cause = reason(error) if path.exists() else "No such file"
        raise ModelError(f"cannot open the model {path}: {cause}") from error
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a model from {maker}, or is damaged") from error
