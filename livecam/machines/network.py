"""Running the network."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import safetensors.numpy

from livecam.images import Floats, Image
from livecam.machines.graph import build_graph
from livecam.machines.weights import read_weights

DATA = Path(__file__).parent / "data"
FINDER = DATA / "finder.safetensors"
STRIDE = 32
"""The network takes sizes that are multiples of this."""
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
        imagenet = safetensors.numpy.load(read_weights(weights))
        head = finder.read_bytes() if finder else b""
        self.fingerprint = hashlib.sha256(head).hexdigest()[:16]
        options = onnxruntime.SessionOptions()
        # One thread: it runs beside the decoder and the encoder, and its sums keep one order.
        options.intra_op_num_threads = 1
        graph = build_graph(imagenet, safetensors.numpy.load(head) if head else None)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, image: Image) -> Maps:
        outputs = self._session.run(None, {"image": np.ascontiguousarray(image)[None]})
        return Maps(*(output[0] for output in outputs))


@cache
def shared_network(weights: Path | None) -> Network:
    return Network(weights)
