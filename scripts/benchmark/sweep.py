"""Sizes, kinds of footage and every option, on clips that nothing was tuned on."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import livecam
from livecam.cli.console import print_table
from livecam.cli.run import SAMPLE
from livecam.options import Effect, Method, RenderOptions, View
from livecam.overlay.views import natural_size, render
from livecam.pipeline import Pipeline
from livecam.runtime import threads
from scripts.benchmark import peers, tools
from scripts.benchmark.quantize import milliseconds

CLIP, COUNTS = "farm/clips/tractor_on_green_field.mp4", (2, 7, 16, 64, 256)


def _footage() -> dict[str, list]:
    field, random = tools.frames(CLIP, 31), np.random.default_rng(0)

    def at(size, images=field):
        return [cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) for image in images]

    noise = [random.normal(0, 12, (1080, 1920, 3)).astype(np.int8) for _ in range(5)]
    full = at((1920, 1080))
    return {
        "480p": at((854, 480)),
        "720p": at((1280, 720)),
        "1080p": full,
        "4K": at((3840, 2160)),
        "Portrait 1080p": [cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE) for image in full],
        "Noisy 1080p": [cv2.add(x, noise[i % 5], dtype=cv2.CV_8U) for i, x in enumerate(full)],
        "Flat 1080p": at((1920, 1080), tools.frames(SAMPLE, 31)),
    }


def _quantizer(footage: dict[str, list]) -> None:
    rows = []
    with ThreadPoolExecutor(1, initializer=threads.use_one_core) as alone:
        for name, images in footage.items():
            cells = []
            for colors in COUNTS:
                mine = np.median([milliseconds(peers.ours(colors), images) for _ in range(3)])
                rivals = [peers.pillow, peers.scikit_learn][: 1 + (colors <= 16)]
                fastest = min(milliseconds(make(colors), images[:8]) for make in rivals)
                cells.append(f"{mine:.2f} ({fastest / mine:.1f}x)")
            single = alone.submit(milliseconds, peers.ours(7), images).result()
            rows.append((name, *cells, f"{single:.2f}"))
    header = "Frames", *(f"k={colors}" for colors in COUNTS), "k=7, one thread"
    print_table("Milliseconds a frame, and the lead over the fastest peer", header, rows)


def _per_frame(images: list, view: View = View.QUANTIZED, **options) -> str:
    look, there_and_back = RenderOptions(view=view), (images + images[::-1]) * 2
    with Pipeline(**{"detector": "off", **options}) as pipeline:
        pipeline.warm_up()
        began = time.perf_counter()
        for index, image in enumerate(there_and_back):
            result = pipeline.step(livecam.Frame(image, index / 30))
            render(result, look, natural_size(result, look))
    return f"{1000 * (time.perf_counter() - began) / len(there_and_back):.1f}"


def _options(footage: dict[str, list]) -> None:
    cases = {
        "--detector off": {},
        "--style plain": {"style": "plain"},
        **{f"--detector {name}": {"detector": name} for name in ("classic", "model")},
        **{f"--view {view}": {"view": view} for view in list(View)[1:]},
        **{f"--method {method}": {"method": method} for method in list(Method)[1:]},
        **{f"-k {name}": {"colors": name} for name in ("auto", "silhouette")},
        **{f"--pca {count}": {"pca": count} for count in (14, 60)},
        **{f"--effect {effect}": {"effects": [effect]} for effect in Effect},
    }
    sizes = "480p", "1080p", "4K"
    rows = [
        (name, *(_per_frame(footage[size], **case) for size in sizes))
        for name, case in cases.items()
    ]
    print_table("Milliseconds a frame for the pipeline and the HUD", ("Option", *sizes), rows)


def measure() -> None:
    footage = _footage()
    _quantizer(footage)
    with threadpool_limits(1, "blas"):  # As the command has it.
        _options(footage)
