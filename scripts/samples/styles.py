"""Draws docs/styles.png: one of our samples as it is, as a poster, and in the plain style."""

from pathlib import Path

import cv2
import numpy as np

import livecam

ROOT = Path(__file__).parents[2]

if __name__ == "__main__":
    poster, plain = (
        next(livecam.process(ROOT / "samples/john-deere.jpg", style=style))
        for style in ("poster", "plain")
    )
    views = (poster, "original"), (poster, "quantized"), (plain, "quantized")
    images = [livecam.draw(one, view=view, no_hud=True, output_size=400) for one, view in views]
    cv2.imwrite(str(ROOT / "docs/styles.png"), np.hstack(images))
