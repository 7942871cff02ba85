"""The small network: an ImageNet MobileNetV3 with the finder on top."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from livecam.images import Floats, Image
from livecam.machines.network.session import cached_graph, open_session
from livecam.machines.network.weights import MOBILENET

if TYPE_CHECKING:
    from livecam.machines.network.graph import GraphBuilder

DATA = Path(__file__).parents[1] / "data"
FINDER = DATA / "finder.safetensors"
STRIDE = 32
"""The network takes sizes that are multiples of this."""
CELL = 16
"""The finder answers once for each square of this many pixels."""
FARM_CLASSES = [595, 730, 856, 866]
"""ImageNet's harvester, plough, thresher and tractor."""


class MobileNet:
    def __init__(self, weights: Path, finder: Path | None = FINDER) -> None:
        head = finder.read_bytes() if finder else b""

        def build(graph: "GraphBuilder") -> list[str]:
            from livecam.machines.network.mobilenet_graph import build_graph

            tensors = safetensors.numpy.load(head) if head else None
            return build_graph(graph, safetensors.numpy.load(weights.read_bytes()), tensors)

        key = MOBILENET.sha256 + hashlib.sha256(head).hexdigest()
        self._session = open_session(cached_graph(key, build))

    def outputs(self, image: Image) -> list[Floats]:
        """The cells and ImageNet's logits. Without a finder: features at strides 8, 16 and 32."""
        batches = self._session.run(None, {"image": np.ascontiguousarray(image)[None]})
        return [batch[0] for batch in batches]

    def cells(self, image: Image) -> Floats:
        """Per cell: a score logit, four log distances to the box's sides, and 2 x 2 mask logits."""
        return self.outputs(image)[0]
