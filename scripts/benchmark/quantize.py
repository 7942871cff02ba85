"""`Quantizer.quantize`: its time, its error and its steadiness."""

import time
from itertools import pairwise

import cv2
import numpy as np
from sklearn.cluster import KMeans

from livecam.cli.console import print_table
from livecam.imaging.images import category_color
from livecam.reports.pages import plotting
from scripts.benchmark import peers, tools
from scripts.reference import data_folder

VIDEOS = (
    "video/bikes_scene_cuts.mp4",
    "video/dashcam_highway.mp4",
    "video/signer_webcam.mkv",
    "farm/clips/fendt_tractor_woods.mp4",
)
VISIBLE_CHANGE = 8


def milliseconds(method: peers.Method, images: list) -> float:
    """The mean over a run, after one frame to start it. Refits after cuts count."""
    method(images[0])
    time.sleep(0.3)  # The peer before may have left threads spinning.
    began = time.perf_counter()
    for image in images[1:]:
        method(image)
    return 1000 * (time.perf_counter() - began) / (len(images) - 1)


def error(image: np.ndarray, quantized: np.ndarray) -> float:
    return cv2.norm(image, quantized, cv2.NORM_L2SQR)


def converged_error(image: np.ndarray, colors: int) -> float:
    pixels = image.reshape(-1, 3).astype(np.float32)
    some = pixels[np.random.default_rng(0).integers(len(pixels), size=100_000)]
    return -KMeans(colors, n_init=3, random_state=0).fit(some).score(pixels)


def _speed() -> None:
    dashcam = tools.frames("video/dashcam_highway.mp4", 77)
    inputs = {
        "graffiti 1080p": (tools.frames(tools.GRAFFITI, 77), (7, 16, 64, 256)),
        "yard 1080p": (tools.frames(tools.yard_1080p(), 77), (7, 16, 64, 256)),
        "dashcam 540p": (dashcam, (7, 64)),
    }
    peers.ours(7)(dashcam[0])
    rows, timings = [], {}
    for name, (images, sizes) in inputs.items():
        for colors in sizes:
            mine = np.median([milliseconds(peers.ours(colors), images) for _ in range(3)])
            theirs = [
                milliseconds(make(colors), images[: n + 1]) for make, n in peers.PEERS.values()
            ]
            others = dict(zip(peers.PEERS, theirs, strict=True))
            timings[name, colors] = {"livecam": mine, **others}
            warm = others.pop(peers.WARM_PILLOW)
            leads = (f"{other / mine:.1f}x" for other in (min(others.values()), warm))
            rows.append((name, colors, f"{mine:.2f}", *(f"{t:.1f}" for t in theirs), *leads))
    header = "Frames", "k", "livecam", *peers.PEERS, "Lead over those that fit", "Over warm Pillow"
    print_table("Milliseconds a frame", header, rows)
    _chart({colors: timings["graffiti 1080p", colors] for colors in inputs["graffiti 1080p"][1]})


def _chart(timings: dict[int, dict[str, float]]) -> None:
    with plotting(7, 3.4) as axes:
        axes.figure.subplots_adjust(right=0.76)
        for number, name in enumerate(timings[7]):
            times = [row[name] for row in timings.values()]
            axes.loglog(list(timings), times, "o-", color=category_color(number), label=name)
        axes.set(xlabel="Colours", ylabel="Milliseconds for a 1080p frame")
        axes.set_xticks(list(timings), map(str, timings))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        axes.figure.savefig("docs/speed.png", dpi=120)


def _errors() -> None:
    kodak = [cv2.imread(str(path)) for path in sorted((data_folder() / "kodak").glob("*.png"))]
    rows = []
    for colors in (7, 16, 64):
        stills = [(image, peers.ours(colors)(image)) for image in kodak]
        video = []
        for name in VIDEOS:
            method = peers.ours(colors)
            video += [(image, method(image)) for image in tools.frames(name, 250)][20::50]
        for title, pairs in (("Kodak, first call", stills), ("video", video)):
            best = np.array([converged_error(image, colors) for image, _ in pairs])
            mine = np.array([error(*pair) for pair in pairs]) / best - 1
            octree = (
                np.array([error(image, peers.pillow(colors)(image)) for image, _ in pairs]) / best
                - 1
            )
            rows.append(
                (
                    title,
                    colors,
                    f"{mine.mean():+.1%}",
                    f"{mine.max():+.1%}",
                    f"{octree.mean():+.0%}",
                )
            )
    print_table(
        "Squared error over converged KMeans", ("", "k", "Mean", "Worst", "Pillow's mean"), rows
    )


def _flicker() -> None:
    still, random = cv2.imread(str(data_folder() / "kodak/kodim05.png")), np.random.default_rng(0)
    rows = []
    for deviation in (2, 5):
        images = [
            (still + random.normal(0, deviation, still.shape)).round().clip(0, 255).astype("u1")
            for _ in range(20)
        ]
        for colors in (7, 16):
            mine, theirs = (
                np.mean(
                    [
                        (cv2.absdiff(a, b).max(axis=2) > VISIBLE_CHANGE).mean()
                        for a, b in pairwise(map(make(colors), images))
                    ]
                )
                for make in (peers.ours, peers.opencv)
            )
            rows.append(
                (deviation, colors, f"{mine:.2%}", f"{theirs:.1%}", f"1/{theirs / mine:.0f}")
            )
    print_table(
        "Pixels that visibly change in a noisy still",
        ("Noise", "k", "livecam", "cv2.kmeans", "Ratio"),
        rows,
    )


def measure() -> None:
    _speed()
    _errors()
    _flicker()
