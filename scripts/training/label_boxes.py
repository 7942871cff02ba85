"""Model-label a box around the main machine of each reference photo.

DETR knows no tractors, but boxes them as vehicles. ImageNet's farm classes choose among its boxes.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.special import softmax
from transformers import AutoImageProcessor, DetrForObjectDetection

from livecam import boxes
from livecam.images import resized, size_of
from livecam.machines.network import FARM_CLASSES, Network
from livecam.machines.photos import NO_MACHINE, read_table
from scripts.reference import WORK, data_folder

TEACHER = "facebook/detr-resnet-50"
VEHICLES = [3, 4, 5, 6, 7, 8, 9]  # COCO's car to boat.


def vehicles(image, processor, teacher) -> list[tuple[float, np.ndarray]]:
    size = {"shortest_edge": 384, "longest_edge": 576}
    inputs = processor(images=image[..., ::-1].copy(), return_tensors="pt", size=size)
    with torch.no_grad(), torch.autocast("cpu", dtype=torch.bfloat16):
        output = teacher(**inputs)
    scores = output.logits[0].float().softmax(-1)[:, VEHICLES].sum(1).numpy()
    centres, sizes = np.split(output.pred_boxes[0].double().numpy(), 2, axis=1)
    corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
    corners *= np.tile(size_of(image), 2)
    return [(float(scores[i]), corners[i]) for i in np.argsort(-scores)[:8] if scores[i] > 0.1]


def merit(image, score: float, box: np.ndarray, network: Network) -> float:
    logits = network(resized(boxes.cropped(image, box), (192, 160))).imagenet
    return score * (0.1 + softmax(logits)[FARM_CLASSES].sum()) * boxes.area(box) ** 0.6


def label(path: Path, processor, teacher, network: Network) -> dict | None:
    image = cv2.imread(str(path))
    found = vehicles(image, processor, teacher)
    if not found:
        return None
    _, main = max(found, key=lambda item: merit(image, *item, network))
    others = [box.tolist() for score, box in found if score > 0.3 and boxes.iou(box, main) < 0.5]
    return {"main": main.tolist(), "others": others}


def main() -> None:
    processor = AutoImageProcessor.from_pretrained(TEACHER)
    teacher = DetrForObjectDetection.from_pretrained(TEACHER).eval()
    network, farm = Network(finder=None), data_folder() / "farm"
    labels = {
        photo.path.relative_to(farm).as_posix(): label(photo.path, processor, teacher, network)
        for photo in read_table(farm / "photos.csv")
        if photo.name != NO_MACHINE
    }
    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / "boxes.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main()
