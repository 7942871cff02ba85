"""Running the network."""

import hashlib
import os
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import platformdirs
import safetensors.numpy

from livecam.images import Floats, Image
from livecam.machines.weights import SHA256, read_weights

DATA = Path(__file__).parent / "data"
FINDER = DATA / "finder.safetensors"
STRIDE = 32
"""The network takes sizes that are multiples of this."""
FARM_CLASSES = [595, 730, 856, 866]
"""ImageNet's harvester, plough, thresher and tractor."""
CELL = 16
"""The finder answers once for each square of this many pixels."""


@dataclass(frozen=True)
class Maps:
    """The network's view of one image. Maps are channels x rows x columns."""

    fine: Floats
    """40 features at stride 8."""
    middle: Floats
    """112 features at stride 16."""
    coarse: Floats
    """960 features at stride 32."""
    imagenet: Floats
    """The logits of ImageNet's 1,000 classes."""
    cells: Floats | None = None
    """Per cell: a score logit, four log distances to the box's sides, and 2 x 2 mask logits."""


class Network:
    def __init__(self, weights: Path | None = None, finder: Path | None = FINDER) -> None:
        head = finder.read_bytes() if finder else b""
        self.fingerprint = hashlib.sha256(head).hexdigest()[:16]
        options = onnxruntime.SessionOptions()
        # One thread: it runs beside the decoder and the encoder, and its sums keep one order.
        options.intra_op_num_threads = 1
        graph = _graph(weights, head)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, image: Image) -> Maps:
        outputs = self._session.run(None, {"image": np.ascontiguousarray(image)[None]})
        return Maps(*(output[0] for output in outputs))


def _graph(weights: Path | None, head: bytes) -> Path | bytes:
    """Building it takes half a second and 100 MB, so it is kept where a cache can be written."""
    recipe = SHA256.encode() + head + Path(__file__).with_name("graph.py").read_bytes()
    path = (
        platformdirs.user_cache_path("livecam") / f"{hashlib.sha256(recipe).hexdigest()[:16]}.onnx"
    )
    if (weights or os.environ.get("LIVECAM_WEIGHTS")) and os.path.isfile(path):
        read_weights(weights)  # The user should hear that those named are wrong.
    if not os.path.isfile(path):
        from livecam.machines.graph import build_graph

        graph = build_graph(
            safetensors.numpy.load(read_weights(weights)),
            safetensors.numpy.load(head) if head else None,
        )
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(graph)
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError:
            return graph
    return path


@cache
def shared_network(weights: Path | None) -> Network:
    return Network(weights)
