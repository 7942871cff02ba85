"""Model-label a box around the main machine of each reference photo.

OWL-ViT proposes boxes, many of which take in an implement. SigLIP 2 chooses among them.
"""

import json

import cv2
import numpy as np
import safetensors.numpy

from livecam.imaging import boxes
from livecam.imaging.images import Image, size_of
from livecam.machines.network.models import shared_models
from livecam.machines.training.photos import NO_MACHINE
from scripts.reference import WORK, farm_photos, key_of

TEACHER = "google/owlvit-base-patch32"
QUERIES = "a tractor", "a combine harvester"
SIZE = 768, 768
MEAN, DEVIATION = np.float32([122.8, 116.7, 104.1]), np.float32([68.5, 66.6, 70.3])
MOST_PROPOSALS = 5
# Past this margin over every implement and vehicle, a box is a machine and its size decides.
# A tractor's must be high, or the implement comes along. A combine's header belongs to it.
CLEAR_MARGIN = {"tractor": 3.5, "combine": 0.5, "other": 1.0}


class Proposer:
    def __init__(self) -> None:
        import torch
        from transformers import AutoTokenizer, OwlViTForObjectDetection

        torch.set_grad_enabled(False)
        self._torch = torch
        self._model = OwlViTForObjectDetection.from_pretrained(TEACHER).eval().to(torch.bfloat16)
        tokenizer = AutoTokenizer.from_pretrained(TEACHER)
        tokens = tokenizer(QUERIES, padding="max_length", max_length=16, return_tensors="pt")
        self._queries = self._model.owlvit.get_text_features(**tokens).pooler_output[None]

    def __call__(self, image: Image) -> tuple[np.ndarray, np.ndarray]:
        """Distinct boxes, and each one's score for each query."""
        pixels = (cv2.resize(image, SIZE)[..., ::-1] - MEAN) / DEVIATION
        grid = self._model.image_embedder(
            self._torch.tensor(pixels).permute(2, 0, 1)[None].bfloat16()
        )[0]
        patches = grid.flatten(1, 2)
        scores = self._model.class_predictor(patches, self._queries)[0][0].float().sigmoid().numpy()
        centres, sizes = np.hsplit(self._model.box_predictor(patches, grid)[0].float().numpy(), 2)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        corners = corners * np.tile(size_of(image), 2)
        best, kept = scores.max(axis=1), []
        for index in np.argsort(-best)[:12]:
            new = all(boxes.iou(corners[index], corners[other]) < 0.8 for other in kept)
            if new and best[index] > 0.2 * best.max() and len(kept) < MOST_PROPOSALS:
                kept.append(index)
        return corners[kept], scores[kept]


def label(corners, scores, embeddings, kind: str, prompts: dict[str, np.ndarray]) -> dict:
    def best_match(name: str) -> np.ndarray:
        directions = prompts[name] / np.linalg.norm(prompts[name], axis=1, keepdims=True)
        return 100 * (embeddings @ directions.T).max(axis=1)

    margins = best_match(f"kind/{kind}") - best_match("none")
    quality = np.log(scores[:, 0] if kind == "tractor" else scores.max(axis=1))
    quality += 0.8 * np.minimum(margins, CLEAR_MARGIN[kind])
    quality += 0.5 * np.log([boxes.area(box) for box in corners])
    main = corners[quality.argmax()]
    machines = np.maximum(best_match("kind/tractor"), best_match("kind/combine"))
    others = corners[machines > best_match("none") - 1]
    others = [box.tolist() for box in others if boxes.containment(box, main) < 0.6]
    return {"main": main.tolist(), "others": others}


def main() -> None:
    models = shared_models(None)
    models.fetch()
    propose, embed = Proposer(), models.embedder()
    prompts, labels = safetensors.numpy.load_file(WORK / "prompts.safetensors"), {}
    for photo in (photo for photo in farm_photos() if photo.name != NO_MACHINE):
        image = cv2.imread(str(photo.path))
        corners, scores = propose(image)
        embeddings = np.array([embed(boxes.cropped(image, box)) for box in corners])
        labels[key_of(photo)] = label(corners, scores, embeddings, photo.kind, prompts)
    (WORK / "boxes.json").write_text(json.dumps(labels))


if __name__ == "__main__":
    main()
