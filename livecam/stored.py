"""Models on disk: safetensors, which holds arrays and text and nothing that runs."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from livecam.errors import ModelError, reason

Model = TypeVar("Model")
Arrays = dict[str, NDArray[Any]]


def stored_bytes(key: str, version: int, header: Mapping[str, Any], arrays: Arrays) -> bytes:
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return bytes(safetensors.numpy.save(packed, {key: json.dumps({"version": version, **header})}))


def read_stored(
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
            return assemble(header, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except OSError as error:
        cause = reason(error) if path.exists() else "No such file"
        raise ModelError(f"cannot open the model {path}: {cause}") from error
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a model from {maker}, or is damaged") from error
