"""`livecam run` from file to file with the detector on, beside ffmpeg's palette filters."""

import sys

import numpy as np

from livecam.cli.console import print_table
from livecam.options import OutputOptions
from livecam.sinks.encoder import X264_OPTIONS
from scripts.benchmark import tools
from scripts.reference import WORK

ENCODER = f"-c:v libx264 -pix_fmt yuv420p -crf {OutputOptions.crf}".split()
ENCODER += [word for name, value in X264_OPTIONS.items() for word in (f"-{name}", value)]
PALETTES = {
    "a palette for each frame": "palettegen=7:0:stats_mode=single[p];[b][p]paletteuse=none:new=1",
    "one palette": "palettegen=7:0[p];[b][p]paletteuse=none",
}


def measure() -> None:
    graffiti = tools.footage("graffiti-308.mp4", tools.GRAFFITI, "-c copy", loops=3)
    ours, other, rows = WORK / "ours.mp4", WORK / "other.mp4", []
    for clip in (graffiti, tools.yard_1080p()):
        command = [*tools.LIVECAM, "run", clip, "--no-window", "-o", ours, "--force"]
        mine = min(tools.seconds(command) for _ in range(2))
        theirs = [
            tools.seconds(
                [
                    *tools.FFMPEG,
                    "-i",
                    clip,
                    "-filter_complex",
                    f"split[a][b];[a]{graph}",
                    *ENCODER,
                    other,
                ]
            )
            for graph in PALETTES.values()
        ]
        theirs.append(tools.seconds([*tools.FFMPEG, "-i", ours, *ENCODER, other]))
        rows.append((clip.name, f"{mine:.1f}", *(f"{t:.1f} ({t / mine:.2f}x)" for t in theirs)))
    header = (
        "308 frames of 1080p",
        "livecam",
        *(f"ffmpeg, {name}" for name in PALETTES),
        "ffmpeg transcoding our clip",
    )
    print_table("Seconds from start to exit", header, rows)
    _longer()
    _start_up()


def _longer() -> None:
    clip = tools.footage("yard-x5.mp4", str(tools.yard_1080p()), "-c copy", loops=4)
    ours, other = WORK / "ours.mp4", WORK / "other.mp4"
    mine = tools.seconds([*tools.LIVECAM, "run", clip, "--no-window", "-o", ours, "--force"])
    theirs = tools.seconds([*tools.FFMPEG, "-i", ours, *ENCODER, other])
    print(f"Yard, 1,540 frames: {mine:.1f} s, {mine / theirs:.2f} times ffmpeg's {theirs:.1f} s")


def _start_up() -> None:
    one = tools.footage("one-frame.mp4", str(tools.yard_1080p()), "-frames 1")
    run = [*tools.LIVECAM, "run", one, "--no-window"]
    commands = {
        "Importing the libraries": [sys.executable, "-c", "import cv2, numba, av, onnxruntime"],
        "One frame": run,
        "One frame, saved": [*run, "-o", WORK / "ours.mp4", "--force"],
        "--help": [*tools.LIVECAM, "--help"],
    }
    times = np.median([[tools.seconds(c) for c in commands.values()] for _ in range(9)], axis=0)
    rows = [
        (name, f"{t:.2f}", f"{t / times[0]:.2f}") for name, t in zip(commands, times, strict=True)
    ]
    print_table("Start to exit", ("", "Seconds", "Ratio"), rows)
