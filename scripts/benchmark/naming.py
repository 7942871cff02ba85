"""What naming costs: for a photo, and from a machine's arrival in a live picture to its name."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import livecam
from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.reference import farm_photos, is_wild

EMPTY_SECONDS = 4
LIVE_CLIPS = "farm/clips/kubota_tractor_yard.mp4", "farm/wild/clips/international_loader_woods.gif"


def _photos() -> None:
    paths = [photo.path for photo in farm_photos() if is_wild(photo)][::6]
    livecam.identify(paths[0])
    singly = []
    for path in paths:
        began = time.perf_counter()
        livecam.identify(path)
        singly.append(time.perf_counter() - began)
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.jpg")
        cv2.imwrite(str(large), cv2.resize(cv2.imread(str(paths[0])), (4000, 3000)))
        rows = [
            ("livecam.identify, median", np.median(singly)),
            ("livecam.identify, 95th percentile", np.quantile(singly, 0.95)),
            (
                "livecam.identify, 12 megapixels",
                tools.best_milliseconds(livecam.identify, large) / 1000,
            ),
            (
                "The command, for each photo",
                tools.seconds([*tools.LIVECAM, "identify", *paths]) / len(paths),
            ),
            (
                "The command on one photo, start to exit",
                tools.seconds([*tools.LIVECAM, "identify", paths[0]]),
            ),
        ]
    print_table(f"{len(paths)} wild photos", ("", "Seconds"), [(a, f"{b:.2f}") for a, b in rows])


def _first_name(name: str) -> tuple:
    """Grey comes first, so the big models are loaded only when the machine appears."""
    filters = f"scale=1920:1080,setsar=1,fps=30,tpad=start_duration={EMPTY_SECONDS}:color=gray"
    options = f"-vf {filters} -t 12 -an -pix_fmt yuv420p -preset veryfast -tune zerolatency -g 30"
    clip = tools.footage(f"arrival-{Path(name).stem}.mkv", name, options)
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(Path(folder, "pipe"))
        run = [*tools.LIVECAM, "run", "pipe", "--no-window", "--log", "-"]
        send = [*tools.FFMPEG, *f"-re -i {clip} -c copy -flush_packets 1 -f mpegts pipe".split()]
        with subprocess.Popen(send, cwd=folder):
            log = subprocess.run(run, cwd=folder, capture_output=True, check=True).stdout
    lines = [json.loads(line) for line in log.splitlines()]
    arrival = next(line["time"] for line in lines if len(line["palette"]) > 2)
    boxed = [line["time"] for line in lines if line["machines"]]
    named = [line["time"] for line in lines if any(m["brand"] for m in line["machines"])]
    return Path(name).stem, *(f"{x[0] - arrival:.2f}" if x else "never" for x in (boxed, named))


def measure() -> None:
    _photos()
    header = "Clip", "First box, s", "First name, s"
    print_table("Live at 1080p30", header, [_first_name(name) for name in LIVE_CLIPS])
