"""Train the tray's network on scenes that are drawn meanwhile. It sees no real seed.

python -m scripts.training.seeds PHOTOS MINUTES

PHOTOS is a folder of any pictures without seeds, which stand for cluttered tables. It goes on from
its last checkpoint, if there is one.
"""

import os
import sys
import time
from collections import deque
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional as F
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from scripts.training.seeds.network import Network, export
from scripts.training.seeds.scenes import CELLS, MAPS, Scene

CHECKPOINT = Path(os.environ.get("LIVECAM_WORK", "build/work"), "seeds.pt")
OUTPUT = Path(__file__).parents[3] / "livecam/tray/data/seeds.onnx"
KEPT_SCENES, FIRST_SCENES = 6000, 400
# The number and the side of a batch's crops, in turn. Large objects need the large ones.
BATCHES = (8, 160), (12, 128), (8, 160), (4, 256)
_LARGE_WIDTH_PIXELS = 45
MATRIX_RATE, OTHER_RATE = 0.01, 0.003


def loss_of(said, true):
    cover, centre, weight = true[:, 0], true[:, 1], true[:, -1]
    inside = (centre > 0) * weight
    # A small object counts nearly as much as a large one.
    each = inside * torch.exp(-true[:, 4]).clamp(0.08, 0.4) * 5

    def logistic(number: int, weights):
        pair = said[:, number], true[:, number]
        return (F.binary_cross_entropy_with_logits(*pair, reduction="none") * weights).mean()

    misses = F.smooth_l1_loss(said[:, 2:5], true[:, 2:5], reduction="none", beta=0.1).sum(1)
    # One false object spoils a count, however much of the background is right.
    is_far = F.max_pool2d(true[:, :1], 7, 1, 3)[:, 0] == 0
    false = 8 * is_far * said[:, 0].detach().sigmoid()
    return (
        logistic(0, 1.5 + each + false)
        + 4 * logistic(1, weight + each + false)
        + (misses * each).mean()
        + logistic(5, inside * (1 + 2 * true[:, 5]))
        + logistic(6, 0.7)
        + logistic(7, 1 + true[:, 7])
        + 0.4 * (logistic(8, cover) + logistic(9, cover))
        + logistic(10, 0.1)
    )


def crop_of(scene: tuple, side: int, random) -> tuple[np.ndarray, np.ndarray]:
    """Mostly around something, and turned and lit anew."""
    image, true, _ = scene
    cells = side // 2
    top, left = random.integers(CELLS - cells + 1, size=2)
    things = np.flatnonzero(true[[1, 6, 7], ::2, ::2].astype(np.float32).max(axis=0) > 0.5)
    if len(things) and random.random() < 0.65:
        place = 2 * np.array(divmod(random.choice(things), CELLS // 2))
        top, left = (place - random.integers(cells // 6, cells - cells // 6, 2)).clip(
            0, CELLS - cells
        )
    image = image[2 * top : 2 * top + side, 2 * left : 2 * left + side]
    true = true[:, top : top + cells, left : left + cells].astype(np.float32)
    if random.random() < 0.5:
        image = image.transpose(1, 0, 2)
        true = true.transpose(0, 2, 1)[[0, 1, 3, 2, *range(4, len(true))]]
    for axis, offset in (1, 2), (0, 3):
        if random.random() < 0.5:
            image, true = np.flip(image, axis), np.flip(true, axis + 1)
            true[offset] *= -1
    gains = np.exp(random.normal(0, 0.12) + random.normal(0, 0.04, 3))
    levels = 255 * np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.15)) * gains
    lit = cv2.LUT(np.ascontiguousarray(image), levels.astype(np.float32)[None])
    lit += abs(random.normal(0, 2)) * random.standard_normal(lit.shape, np.float32)
    return lit.clip(0, 255), true


def batch_of(scenes: deque, step: int, random) -> list[torch.Tensor]:
    number, side = BATCHES[step % len(BATCHES)]
    crops = []
    while len(crops) < number:
        scene = scenes[random.integers(len(scenes))]
        is_large = scene[2] > _LARGE_WIDTH_PIXELS
        if random.random() < ((1, 1) if side > 200 else (1, 0.4))[is_large]:
            crops.append(crop_of(scene, side, random))
    return [torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True)]


class Muon:
    """Momentum whose every direction is made equally long. It learns in fewer steps than Adam."""

    def __init__(self, weights: list[torch.Tensor]) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in weights}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            momentum.lerp_(weight.grad, 0.08)
            matrix = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1)
            matrix = matrix / (matrix.norm() + 1e-9)
            for _ in range(4):  # Newton and Schulz's iteration, with Jordan's coefficients.
                gram = matrix @ matrix.T
                matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
            weight.mul_(1 - 0.03 * rate).sub_(matrix.view(weight.shape), alpha=rate)


def batches(photos: list[np.ndarray]):
    """Each is cut from the latest scenes, of which one is new."""
    random, scenes = np.random.default_rng(), deque(maxlen=KEPT_SCENES)
    for step in count():
        for _ in range(1 if scenes else FIRST_SCENES):
            scene = Scene(random, photos)
            is_drawing = len(scene.areas) == 1 and scene.maps["ink"].any()
            width = 99 if is_drawing else scene.width
            scenes.append((scene.image, scene.targets().astype(np.float16), width))
        yield batch_of(scenes, step, random)


def train(photos: list[np.ndarray], seconds: float) -> None:
    network = Network().to(memory_format=torch.channels_last)
    if CHECKPOINT.exists():
        network.load_state_dict(torch.load(CHECKPOINT))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.99), use_buffers=True)
    matrices = [x for x in network.parameters() if x.ndim == 4 and len(x) != len(MAPS)]
    muon = Muon(matrices)
    adam = torch.optim.Adam([x for x in network.parameters() if x not in set(matrices)])
    began, losses = time.monotonic(), []
    for step, (images, true) in enumerate(batches(photos), 1):
        loss = loss_of(network(images), true)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        done = (time.monotonic() - began) / seconds
        share = max(0, min(step / 40, 1, 1 - done))
        muon.step(MATRIX_RATE * share)
        adam.param_groups[0]["lr"] = OTHER_RATE * share
        adam.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % 200 == 0 or done >= 1:
            print(f"{done:.0%}: step {step}, loss {np.mean(losses[-200:]):.3f}", flush=True)
            torch.save(average.module.state_dict(), CHECKPOINT)
            export(average.module, OUTPUT)
        if done >= 1:
            return


if __name__ == "__main__":
    cv2.setNumThreads(0)
    torch.set_flush_denormal(True)
    CHECKPOINT.parent.mkdir(parents=True, exist_ok=True)
    pictures = [cv2.imread(str(path)) for path in sorted(Path(sys.argv[1]).iterdir())]
    train(pictures, 60 * float(sys.argv[2]))
