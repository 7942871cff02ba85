"""The small network: an ImageNet MobileNetV3 with the finder on top."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from livecam.imaging.images import Floats, Image
from livecam.machines.network.graph import GraphBuilder
from livecam.machines.network.graph_cache import cached_graph
from livecam.machines.network.weights import MOBILENET
from livecam.runtime.onnx import open_session

DATA = Path(__file__).parents[1] / "data"
FINDER = DATA / "finder.safetensors"
STRIDE = 32
"""The network takes sizes that are multiples of this."""
CELL = 16
"""The finder answers once for each square of this many pixels."""
FARM_CLASSES = [595, 730, 856, 866]
"""ImageNet's harvester, plough, thresher and tractor."""

Tensors = Mapping[str, NDArray[Any]]

_MEAN_BGR, _DEVIATION_BGR = (103.53, 116.28, 123.675), (57.375, 57.12, 58.395)
# Per stage: the stride of its first block, its activation and its number of blocks.
_STAGES = (
    (1, "Relu", 1),
    (2, "Relu", 2),
    (2, "Relu", 3),
    (2, "HardSwish", 4),
    (1, "HardSwish", 2),
    (2, "HardSwish", 3),
)


class MobileNet:
    def __init__(self, weights: Path, finder: Path | None = FINDER) -> None:
        head = finder.read_bytes() if finder else b""

        def build(graph: "GraphBuilder") -> list[str]:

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


class _Layers:
    def __init__(self, graph: "GraphBuilder", weights: Tensors) -> None:
        self.weights = weights
        self.node = graph.node
        self.constant = graph.constant

    def conv(
        self, x: str, name: str, norm: str = "", then: str = "", stride: int = 1, dilation: int = 1
    ) -> str:
        """A convolution with its batch norm folded in, followed by an activation."""
        kernel: NDArray[Any] = self.weights[f"{name}.weight"].astype(np.float32)
        kernel = kernel.reshape(*kernel.shape, 1, 1) if kernel.ndim == 2 else kernel
        kernel = kernel[:, ::-1] if name == "conv_stem" else kernel  # It was trained on RGB.
        if norm:
            scale = self.weights[f"{norm}.weight"] / np.sqrt(
                self.weights[f"{norm}.running_var"] + 1e-5
            )
            kernel = kernel * scale[:, None, None, None]
            bias = self.weights[f"{norm}.bias"] - scale * self.weights[f"{norm}.running_mean"]
        else:
            bias = self.weights[f"{name}.bias"]
        x = self.node(
            "Conv",
            x,
            self.constant(kernel),
            self.constant(bias),
            strides=[stride] * 2,
            dilations=[dilation] * 2,
            pads=[dilation * (kernel.shape[2] - 1) // 2] * 4,
            group=len(kernel) if kernel.shape[1] == 1 else 1,
        )
        return self.node(then, x) if then else x


def _block(graph: _Layers, x: str, name: str, activation: str, stride: int) -> str:
    if f"{name}.conv_pwl.weight" not in graph.weights:  # The first block does not expand.
        x = graph.conv(x, f"{name}.conv_dw", f"{name}.bn1", activation)
        return graph.conv(x, f"{name}.conv_pw", f"{name}.bn2")
    x = graph.conv(x, f"{name}.conv_pw", f"{name}.bn1", activation)
    x = graph.conv(x, f"{name}.conv_dw", f"{name}.bn2", activation, stride)
    if f"{name}.se.conv_reduce.weight" in graph.weights:
        gate = graph.conv(graph.node("GlobalAveragePool", x), f"{name}.se.conv_reduce", then="Relu")
        gate = graph.conv(gate, f"{name}.se.conv_expand")
        x = graph.node("Mul", x, graph.node("HardSigmoid", gate, alpha=1 / 6))
    return graph.conv(x, f"{name}.conv_pwl", f"{name}.bn3")


def _trunk(graph: _Layers, x: str) -> None:
    x = graph.conv(x, "conv_stem", "bn1", "HardSwish", stride=2)
    for stage, (stride, activation, blocks) in enumerate(_STAGES):
        for index in range(blocks):
            y = _block(graph, x, f"blocks.{stage}.{index}", activation, 1 if index else stride)
            x = graph.node("Add", x, y) if index or not stage else y
        if stage in (2, 4):
            graph.node("Identity", x, output="fine" if stage == 2 else "middle")
    x = graph.conv(x, "blocks.6.0.conv", "blocks.6.0.bn1", "HardSwish")
    graph.node("Identity", x, output="coarse")
    x = graph.conv(graph.node("GlobalAveragePool", x), "conv_head", then="HardSwish")
    graph.node("Flatten", graph.conv(x, "classifier"), output="imagenet")


def _finder(graph: _Layers) -> None:
    """The same layers as `Head` in scripts/training/finder.py."""

    def layer(x: str, name: str, **options: Any) -> str:
        return graph.conv(x, f"{name}.0", f"{name}.1", "Relu", **options)

    x = layer("coarse", "from_coarse")
    x = graph.node("Add", x, layer(layer(x, "wide_1"), "wide_2", dilation=2))
    x = graph.node("Resize", x, "", graph.constant([1, 1, 2, 2]), mode="nearest")
    sides = layer("middle", "from_middle"), layer("fine", "from_fine", stride=2)
    x = layer(graph.node("Concat", x, *sides, axis=1), "merge")
    x = graph.node("Add", x, layer(layer(x, "near_1"), "near_2"))
    graph.node("Identity", graph.conv(x, "answer"), output="cells")


def build_graph(graph: "GraphBuilder", imagenet: Tensors, finder: Tensors | None) -> list[str]:
    """Returns the outputs: cells and classes or, without a finder, the features that it takes."""
    layers = _Layers(graph, {**imagenet, **(finder or {})})
    _trunk(layers, graph.normalized_image(_MEAN_BGR, _DEVIATION_BGR))
    if finder is None:
        return ["fine", "middle", "coarse"]
    _finder(layers)
    return ["cells", "imagenet"]
