"""`PcaCompressor` beside numpy's SVD."""

from functools import partial

import cv2
import numpy as np

import livecam
from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.benchmark.quantize import milliseconds


def by_svd(components: int, image: np.ndarray) -> np.ndarray:
    left, lengths, right = np.linalg.svd(
        image.transpose(2, 0, 1).astype(np.float32), full_matrices=False
    )
    kept = (left[..., :components] * lengths[:, None, :components]) @ right[:, :components]
    return kept.transpose(1, 2, 0).round().clip(0, 255).astype(np.uint8, "C")


def measure() -> None:
    rows = []
    for name in (tools.GRAFFITI, "video/dashcam_highway.mp4", "farm/clips/kubota_tractor_yard.mp4"):
        images = [cv2.resize(image, (1280, 720)) for image in tools.frames(name, 61)]
        for components in (14, 60):
            mine = np.median(
                [milliseconds(livecam.PcaCompressor(components).compress, images) for _ in range(3)]
            )
            theirs = milliseconds(partial(by_svd, components), images[:4])
            results = list(map(livecam.PcaCompressor(components).compress, images))
            losses = [
                cv2.PSNR(image, by_svd(components, image)) - cv2.PSNR(image, result)
                for image, result in zip(images[::12], results[::12], strict=True)
            ]
            rows.append(
                (
                    name,
                    components,
                    f"{mine:.1f}",
                    f"{theirs:.0f}",
                    f"{theirs / mine:.0f}x",
                    f"{max(losses):.2f}",
                )
            )
    print_table(
        "PCA at 720p",
        ("Frames", "Components", "livecam ms", "SVD ms", "Lead", "Worst dB lost"),
        rows,
    )
