"""SigLIP 2's vision tower, which turns a picture of a machine into an embedding."""

import json
import math
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from livecam.imaging.images import Floats, Image, resized
from livecam.machines.network.graph_cache import cached_graph
from livecam.machines.network.weights import SIGLIP
from livecam.runtime.onnx import open_session

if TYPE_CHECKING:
    from livecam.machines.network.graph import GraphBuilder

SIZE = 224, 224
WIDTH = 768
"""The length of an embedding."""
_PATCH, _LAYERS, _HEADS = 16, 12, 12
# A few channels are far larger than the rest, and would leave those no precision in 8 bits. A
# Hadamard rotation of each 128 spreads them out, and changes no product.
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]]) / 2**0.5] * 7).astype(np.float32)
# AVX2 adds two products of a level and a weight in 16 bits, which a larger weight could overflow.
_LARGEST_WEIGHT = 64


class Embedder:
    def __init__(self, weights: Path) -> None:
        graph = cached_graph(SIGLIP.sha256, lambda builder: _Tower(builder, weights).build())
        self._session = open_session(graph)

    def __call__(self, image: Image) -> Floats:
        """A unit vector. The image is squeezed into a square."""
        batch = np.ascontiguousarray(resized(image, SIZE))[None]
        embedding = self._session.run(None, {"image": batch})[0].ravel()
        return np.asarray(embedding / np.linalg.norm(embedding))


class _Tower:
    """The layers of transformers' `SiglipVisionModel`, with 8-bit matrices."""

    def __init__(self, graph: "GraphBuilder", weights: Path) -> None:
        self._graph = graph
        self._path = weights
        self._in_8_bits: dict[str, tuple[str, str]] = {}
        with weights.open("rb") as file:
            self._header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        # Counting from the end finds the tower in the hub's whole file and in our part of it.
        self._data_start = weights.stat().st_size - SIGLIP.spans[-1].stop + len(SIGLIP.spans[0])

    def build(self) -> list[str]:
        x = self._patches()
        for index in range(_LAYERS):
            x = self._layer(x, f"encoder.layers.{index}")
        x = self._pooled(self._norm(x, "post_layernorm"))
        self._graph.node("Identity", x, output="embedding")
        return ["embedding"]

    def _tensor(self, name: str) -> Floats:
        entry = self._header[f"vision_model.{name}"]
        offset = self._data_start + entry["data_offsets"][0]
        values = np.fromfile(self._path, "<f4", math.prod(entry["shape"]), offset=offset)
        return values.reshape(entry["shape"])

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _reshaped(self, x: str, *shape: int) -> str:
        return self._graph.node("Reshape", x, self._graph.constant(shape, np.int64))

    def _patches(self) -> str:
        graph = self._graph
        kernel, bias = self._parameters("embeddings.patch_embedding")
        x = graph.normalized_image(127.5, 127.5)
        kernel = kernel[:, ::-1]  # It was trained on RGB.
        x = graph.node("Conv", x, *map(graph.constant, (kernel, bias)), strides=[_PATCH] * 2)
        x = graph.node("Transpose", self._reshaped(x, WIDTH, -1))
        positions = self._tensor("embeddings.position_embedding.weight")
        return graph.node("Add", x, graph.constant(positions))

    def _quantized(self, x: str, width: int) -> tuple[str, str]:
        """Rotated, as levels around 128, with a scale for each row."""
        graph = self._graph
        x = graph.node("MatMul", self._reshaped(x, -1, len(_ROTATION)), graph.constant(_ROTATION))
        x = self._reshaped(x, -1, width)
        largest = graph.node("ReduceMax", graph.node("Abs", x), axes=[1])
        scales = graph.node("Mul", largest, graph.constant(1 / 127))
        x = graph.node("Div", x, scales)
        middle = graph.constant(128, np.uint8)
        return graph.node("QuantizeLinear", x, graph.constant(1), middle), scales

    def _linear(self, x: str, matrix: Floats, bias: Floats) -> str:
        graph = self._graph
        if x not in self._in_8_bits:
            self._in_8_bits[x] = self._quantized(x, matrix.shape[1])
        levels, row_scales = self._in_8_bits[x]
        rotated = (matrix.reshape(-1, len(_ROTATION)) @ _ROTATION).reshape(matrix.shape)
        scales = np.abs(rotated).max(axis=1).clip(1e-12) / _LARGEST_WEIGHT
        weights = graph.constant(np.rint(rotated.T / scales), np.int8)
        zeros = graph.constant(128, np.uint8), graph.constant(0, np.int8)
        inputs = levels, weights, graph.constant(1), graph.constant(scales), *zeros
        x = graph.node("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        return graph.node("Add", graph.node("Mul", x, row_scales), graph.constant(bias))

    def _norm(self, x: str, name: str) -> str:
        parameters = map(self._graph.constant, self._parameters(name))
        return self._graph.node("LayerNormalization", x, *parameters, epsilon=1e-6)

    def _attention(self, query: str, key: str, value: str, name: str) -> str:
        graph = self._graph

        def by_head(x: str, order: list[int]) -> str:
            x = self._reshaped(x, -1, _HEADS, WIDTH // _HEADS)
            return graph.node("Transpose", x, perm=order)

        query = graph.node("Mul", query, graph.constant((WIDTH // _HEADS) ** -0.5))
        scores = graph.node("MatMul", by_head(query, [1, 0, 2]), by_head(key, [1, 2, 0]))
        x = graph.node("MatMul", graph.node("Softmax", scores), by_head(value, [1, 0, 2]))
        x = self._reshaped(graph.node("Transpose", x, perm=[1, 0, 2]), -1, WIDTH)
        return self._linear(x, *self._parameters(f"{name}.out_proj"))

    def _with_mlp(self, x: str, norm: str, name: str) -> str:
        y = self._linear(self._norm(x, norm), *self._parameters(f"{name}.fc1"))
        y = self._graph.node("FastGelu", y, domain="com.microsoft")
        return self._graph.node("Add", x, self._linear(y, *self._parameters(f"{name}.fc2")))

    def _layer(self, x: str, name: str) -> str:
        y = self._norm(x, f"{name}.layer_norm1")
        query, key, value = (
            self._linear(y, *self._parameters(f"{name}.self_attn.{part}_proj")) for part in "qkv"
        )
        x = self._graph.node("Add", x, self._attention(query, key, value, f"{name}.self_attn"))
        return self._with_mlp(x, f"{name}.layer_norm2", f"{name}.mlp")

    def _pooled(self, x: str) -> str:
        """One learnt query attends to all the patches."""
        matrices = np.split(self._tensor("head.attention.in_proj_weight"), 3)
        biases = np.split(self._tensor("head.attention.in_proj_bias"), 3)
        query = self._graph.constant(self._tensor("head.probe")[0] @ matrices[0].T + biases[0])
        key, value = (self._linear(x, matrices[part], biases[part]) for part in (1, 2))
        x = self._attention(query, key, value, "head.attention")
        return self._with_mlp(x, "head.layernorm", "head.mlp")
