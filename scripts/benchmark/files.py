"""`livecam run` from file to file, beside ffmpeg's palette filters."""

import sys

import numpy as np

from livecam.cli.console import print_table
from livecam.options import OutputOptions
from livecam.sinks.encoder import x264_options
from scripts.benchmark import tools
from scripts.reference import WORK

ENCODER = ["-c:v", "libx264", "-pix_fmt", "yuv420p"]
for name, value in x264_options(OutputOptions.crf, is_flat=True).items():
    ENCODER += [f"-{name}", value]
PALETTE_FILTERS = (
    "split[a][b];[a]scale=320:-1,palettegen=7:0:stats_mode=single[p];"
    "[b][p]paletteuse=new=1:dither=none"
)
OURS, OTHER = WORK / "ours.mp4", WORK / "other.mp4"
CASES = {
    "Plain, detector off": ["--style", "plain", "--detector", "off"],
    "Poster, detector off": ["--detector", "off"],
    "Poster with names": [],
}


def measure() -> None:
    graffiti = tools.footage("graffiti-308.mp4", tools.GRAFFITI, "-c copy", loops=3)
    rows = []
    for clip in (graffiti, tools.yard_1080p()):
        ffmpeg = [*tools.FFMPEG, "-i", clip, "-filter_complex", PALETTE_FILTERS, *ENCODER, OTHER]
        theirs = tools.seconds(ffmpeg)
        run = [*tools.LIVECAM, "run", clip, "--no-window", "-o", OURS, "--force"]
        mine = [min(tools.seconds(run + case) for _ in range(2)) for case in CASES.values()]
        transcoding = tools.seconds([*tools.FFMPEG, "-i", OURS, *ENCODER, OTHER])
        cells = [f"{seconds:.1f} ({theirs / seconds:.1f}x)" for seconds in mine]
        rows.append((clip.name, f"{theirs:.1f}", *cells, f"{transcoding:.1f}"))
    header = "308 frames of 1080p", "ffmpeg", *CASES, "ffmpeg transcoding our clip"
    print_table("Seconds from start to exit", header, rows)
    _longer()
    _start_up()


def _longer() -> None:
    clip = tools.footage("yard-x5.mp4", str(tools.yard_1080p()), "-c copy", loops=4)
    mine = tools.seconds([*tools.LIVECAM, "run", clip, "--no-window", "-o", OURS, "--force"])
    theirs = tools.seconds([*tools.FFMPEG, "-i", OURS, *ENCODER, OTHER])
    print(f"Yard, 1,540 frames: {mine:.1f} s, {mine / theirs:.2f} times ffmpeg's {theirs:.1f} s")


def _start_up() -> None:
    one = tools.footage("one-frame.mp4", str(tools.yard_1080p()), "-frames 1")
    run = [*tools.LIVECAM, "run", one, "--no-window"]
    commands = {
        "Importing the libraries": [sys.executable, "-c", "import cv2, numba, av, onnxruntime"],
        "One frame": run,
        "One frame, saved": [*run, "-o", OURS, "--force"],
        "--help": [*tools.LIVECAM, "--help"],
    }
    times = np.median([[tools.seconds(c) for c in commands.values()] for _ in range(9)], axis=0)
    rows = [
        (name, f"{t:.2f}", f"{t / times[0]:.2f}") for name, t in zip(commands, times, strict=True)
    ]
    print_table("Start to exit", ("", "Seconds", "Ratio"), rows)
