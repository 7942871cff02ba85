"""The network's layers, and saving it for onnxruntime."""

import io
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional as F

from scripts.training.seeds.scenes import MAPS

CHANNELS = 16, 40, 64, 96, 112


def layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after, momentum=0.05), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(layer(channels, channels) for _ in range(depth)))

    def forward(self, x):
        return x + self.layers(x)


class Network(nn.Module):
    """A U-Net from BGR bytes, whose sides are multiples of 32, to maps of half the size."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(CHANNELS))
        deeper = [
            nn.Sequential(layer(a, b, 3, 2), Residual(b, 1 if b < 64 else 2)) for a, b in steps
        ]
        self.down = nn.ModuleList([layer(3, CHANNELS[0], 4, 2), *deeper])
        self.narrow = nn.ModuleList(layer(b, a, 1) for a, b in steps)
        self.up = nn.ModuleList(Residual(a, 2 if a < 64 else 1) for a, _ in steps)
        self.head = nn.Conv2d(CHANNELS[0], len(MAPS), 1)
        self.wide_head = nn.Conv2d(CHANNELS[1], len(MAPS), 1, bias=False)
        nn.init.zeros_(self.wide_head.weight)

    def forward(self, image):
        x = image.permute(0, 3, 1, 2).float() / 64 - 2
        levels = []
        for step in self.down:
            levels.append(x := step(x))
        for level in reversed(range(len(self.up))):
            coarse = x
            x = self.up[level](levels[level] + F.interpolate(self.narrow[level](x), scale_factor=2))
        # What varies slowly need not pass through the few channels of the finest level.
        return self.head(x) + F.interpolate(self.wide_head(coarse), scale_factor=2, mode="bilinear")


def export(network: Network, path: Path) -> None:
    """With its weights as half-precision floats, which halves the file."""
    axes = {"image": {1: "height", 2: "width"}, "maps": {2: "rows", 3: "columns"}}
    example, file = torch.zeros(1, 64, 64, 3, dtype=torch.uint8), io.BytesIO()
    names = {"input_names": ["image"], "output_names": ["maps"], "dynamic_axes": axes}
    torch.onnx.export(network.eval(), example, file, opset_version=17, dynamo=False, **names)
    model = onnx.load_from_string(file.getvalue())
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, half = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)
