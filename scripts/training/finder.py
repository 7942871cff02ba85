"""Train the finder, a small head on the frozen ImageNet network that boxes and masks machines.

It writes one finder for each fold, trained without that fold's sources, and the one that ships.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional

from livecam.imaging import boxes
from livecam.imaging.images import size_of
from livecam.machines.brands import augment
from livecam.machines.network.mobilenet import CELL, FINDER, MobileNet
from livecam.machines.network.models import shared_models
from livecam.machines.network.weights import MOBILENET
from livecam.machines.training.photos import FOLDS
from scripts.reference import WORK, is_for_fitting, is_wild
from scripts.training import scenes
from scripts.training.scenes import UNKNOWN, Piece, Scene

SIZE = 384, 256
SCENES_PER_FOLD = 7000
STEPS, BATCH = 4400, 24


def layer(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    padding = dilation * (size - 1) // 2
    conv = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.from_coarse = layer(960, 96, 1)
        self.wide_1, self.wide_2 = layer(96, 96, 3), layer(96, 96, 3, dilation=2)
        self.from_middle, self.from_fine = layer(112, 64, 1), layer(40, 32, 2, stride=2)
        self.merge, self.near_1, self.near_2 = layer(192, 64, 1), layer(64, 64, 3), layer(64, 64, 3)
        self.answer = nn.Conv2d(64, 9, 1)
        self.answer.bias.data = torch.tensor([-4.0, 1, 1, 1, 1, 0, 0, 0, 0])

    def forward(self, fine, middle, coarse):
        x = self.from_coarse(coarse)
        x = functional.interpolate(x + self.wide_2(self.wide_1(x)), scale_factor=2)
        x = self.merge(torch.cat([x, self.from_middle(middle), self.from_fine(fine)], 1))
        return self.answer(x + self.near_2(self.near_1(x)))


def random_backdrop(piece: Piece, random) -> np.ndarray:
    """There are few photos without a machine, so each is zoomed, turned and recoloured."""
    image = scenes.backdrop(piece, SIZE, random, least_share=0.25)
    if random.random() < 0.5:
        image = image[:, ::-1]
    if random.random() < 0.2:
        image = image[::-1]
    if random.random() < 0.2:
        image = image[..., random.permutation(3)]
    return np.ascontiguousarray(image)


def random_scene(machines: list[Piece], others: list[Piece], random) -> Scene:
    """A large machine, a close-up of one, several among decoys, a large decoy, or nothing."""
    scene = Scene.on(random_backdrop(random.choice(others), random))
    styles = {"large": 0.26, "close": 0.1, "several": 0.38, "decoy": 0.1, "empty": 0.16}
    style = random.choice(list(styles), p=list(styles.values()))
    if style != "close":  # Otherwise whatever is pasted would pass for a machine.
        for _ in range(random.integers(5)):
            paste(scene, decoy_from(random.choice(others), random), small_share(random), random)
    if style == "large":
        paste(scene, random.choice(machines), random.uniform(0.4, 1.15), random, whole=True)
    elif style == "close":
        paste(scene, random.choice(machines), random.uniform(1.1, 1.9), random, whole=True)
    elif style == "decoy":
        paste(scene, random.choice(others), random.uniform(0.4, 1.2), random, whole=True)
    elif style == "several":
        for _ in range(random.integers(1, 5)):
            paste(scene, random.choice(machines), small_share(random), random)
    if random.random() < 0.6:
        scene.image = augment.degraded(augment.relit(scene.image, random), random, smallest=0.4)
    if random.random() < 0.08:
        scene.image = augment.colourless(scene.image)
    return scene


def small_share(random) -> float:
    return np.exp(random.uniform(-2.8, -0.5))


def decoy_from(piece: Piece, random) -> Piece:
    """A photo without a machine, or a part of it, perhaps in other colours."""
    image = scenes.backdrop(piece, (240, 160), random, least_share=0.4)
    if random.random() < 0.3:
        image = np.ascontiguousarray(image[..., random.permutation(3)])
    return replace(piece, image=image)


def paste(scene: Scene, piece: Piece, share: float, random, whole: bool = False) -> None:
    frame = np.array([0, 0, *size_of(piece.image)], float)
    box = boxes.grown(frame, -0.15) if piece.box is None else piece.box
    scale = share * min(np.divide(SIZE, boxes.extent(box)[:2]))
    centre = (random.normal(0.5, 0.16, 2) if whole else random.uniform(0.03, 0.97, 2)) * SIZE
    # Seen from a drone, a small machine points any way.
    degrees = random.normal(0, 30 if share < 0.2 and random.random() < 0.25 else 5)
    matrix = scenes.placement(box, centre, scale, degrees, random.random() < 0.5)
    landing = scenes.moved(box, matrix)
    if not scene.is_free(landing, overlap=0.15):
        return
    roomy = scene.is_free(scenes.moved(frame, matrix))
    if roomy and random.random() < (0.75 if whole else 0.25):
        alpha = np.full(piece.image.shape[:2], 255, np.uint8)
    else:
        alpha = scenes.soft_alpha(piece, box, random.uniform(0.1, 0.8) if roomy else 0.05)
    scene.paste(piece, matrix, alpha)


def targets(scene: Scene) -> np.ndarray:
    """Per cell: closeness to a centre, four distances, whether it counts, and the 2 x 2 mask."""
    x, y = np.meshgrid(*((np.arange(length // CELL) + 0.5) * CELL for length in SIZE))
    result = np.zeros((10, *x.shape), np.float32)
    result[1:6] = 1
    for left, top, right, bottom in scene.unsure:
        result[5, (x > left) & (x < right) & (y > top) & (y < bottom)] = 0
    for (left, top, right, bottom), _ in scene.machines:
        across = (x - (left + right) / 2) / max(0.16 * (right - left), 0.55 * CELL)
        down = (y - (top + bottom) / 2) / max(0.16 * (bottom - top), 0.55 * CELL)
        heat = np.exp(-(across**2 + down**2) / 2)
        heat /= heat.max()
        nearer = heat > np.maximum(result[0], 0.05)
        distances = np.stack([x - left, y - top, right - x, bottom - y]).clip(1) / CELL
        result[0, nearer], result[1:5, nearer] = heat[nearer], distances[:, nearer]
        result[5, nearer] = 1
    mask = torch.tensor(scene.mask[4::8, 4::8].copy())[None]
    result[6:] = functional.pixel_unshuffle(mask, 2).numpy()
    return result


def loss(output: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    heat, wanted, counts, mask = target[:, 0], target[:, 1:5], target[:, 5], target[:, 6:]
    logit, sides = output[:, 0], output[:, 1:5].clamp(max=4).exp()
    # Each machine weighs about the same, however many cells it covers.
    cells = ((wanted[:, 0] + wanted[:, 2]) * (wanted[:, 1] + wanted[:, 3])).clamp(min=12) / 12
    weight = torch.where(heat > 0, cells**-0.75, 1.0)
    machines = (heat * weight).sum() + 1
    surprise = functional.binary_cross_entropy_with_logits(logit, heat, reduction="none")
    score = (surprise * (logit.sigmoid() - heat).square() * counts * weight).sum() / machines

    def area(d: torch.Tensor) -> torch.Tensor:
        return (d[:, 0] + d[:, 2]) * (d[:, 1] + d[:, 3])

    shared, hull = area(torch.minimum(sides, wanted)), area(torch.maximum(sides, wanted))
    union = area(sides) + area(wanted) - shared
    box = ((2 - shared / union - union / hull) * heat * weight).sum() / machines
    known = (mask - UNKNOWN).abs() > 100
    outline = functional.binary_cross_entropy_with_logits(output[:, 5:], mask / 255, known.float())
    return 2 * score + 1.5 * box + 2 * outline


def examples(pieces: list[Piece], network: MobileNet) -> list[torch.Tensor]:
    """The three feature maps and the targets of every scene; fold after fold, unmixed."""
    shapes = [(40, 8), (112, 16), (960, 32), (10, 16)]
    count = FOLDS * SCENES_PER_FOLD
    store = [
        torch.empty(count, SIZE[1] // stride, SIZE[0] // stride, depth, dtype=torch.bfloat16)
        for depth, stride in shapes
    ]

    def fill(fold: int) -> None:
        random, own = np.random.default_rng(fold), [p for p in pieces if p.fold == fold]
        # Cutouts alone teach the mask exactly, so they are drawn twice as often.
        machines = [p for p in own if p.box is not None] + [p for p in own if p.cutout is not None]
        # So are implements and loaders, which are the hardest to tell from machines.
        others = [p for p in own if p.box is None]
        others += [p for p in others if is_wild(p.photo)]
        for index in range(fold * SCENES_PER_FOLD, (fold + 1) * SCENES_PER_FOLD):
            scene = random_scene(machines, others, random)
            values = *network.outputs(scene.image), targets(scene)
            for tensor, value in zip(store, values, strict=True):
                tensor[index] = torch.from_numpy(value).permute(1, 2, 0)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, range(FOLDS)))
    return store


def train(store: list[torch.Tensor], rows: np.ndarray) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    head, random = Head().to(memory_format=torch.channels_last), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, STEPS, pct_start=0.1)
    for _ in range(STEPS):
        chosen = random.choice(rows, BATCH)
        *maps, target = (tensor[chosen].permute(0, 3, 1, 2) for tensor in store)
        with torch.autocast("cpu", dtype=torch.bfloat16):
            output = head(*maps)
        optimiser.zero_grad()
        loss(output.float(), target.float()).backward()
        optimiser.step()
        schedule.step()
    return {name: value.half().contiguous() for name, value in head.state_dict().items()}


def main() -> None:
    cv2.setNumThreads(1)
    models = shared_models(None)
    models.fetch()
    pieces = [piece for piece in scenes.load_pieces() if is_for_fitting(piece.photo)]
    store = examples(pieces, MobileNet(models.path(MOBILENET), finder=None))
    folds = np.repeat(np.arange(FOLDS), SCENES_PER_FOLD)
    for held_out in (None, *range(FOLDS)):
        path = FINDER if held_out is None else WORK / f"finder-{held_out}.safetensors"
        safetensors.torch.save_file(train(store, np.flatnonzero(folds != held_out)), path)
        print(path, flush=True)


if __name__ == "__main__":
    main()
