"""Footage to measure on, and ways to time things."""

import subprocess
import sys
import time
import timeit
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

import livecam
from scripts.reference import WORK, data_folder

LIVECAM = [sys.executable, "-m", "livecam"]
FFMPEG = ["ffmpeg", "-v", "error", "-y"]
GRAFFITI = "video/graffiti_1080p60.mp4"


def frames(name: str | Path, count: int, start: float = 0) -> list:
    with livecam.open_source(data_folder() / name, start=start) as source:
        return [frame.image for frame in islice(source, count)]


def footage(name: str, source: str, options: str, loops: int = 0) -> Path:
    """A reference clip in another size or format, made once."""
    path = (WORK / name).resolve()
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        inputs = ["-stream_loop", str(loops), "-i", data_folder() / source]
        subprocess.run([*FFMPEG, *inputs, "-an", *options.split(), path], check=True)
    return path


def yard_1080p() -> Path:
    """A tractor in view throughout, so that the detector has its full work."""
    options = "-vf scale=1920:1080,setsar=1,noise=alls=3:allf=t -frames 308 -preset veryfast"
    return footage("yard-1080p.mp4", "farm/clips/kubota_tractor_yard.mp4", options)


def seconds(command: list) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def best_milliseconds(work, *arguments, repeats: int = 3) -> float:
    return 1000 * min(timeit.repeat(lambda: work(*arguments), number=1, repeat=repeats))


def seconds_and_megabytes(command: list) -> tuple[float, float]:
    """With the peak of resident memory."""
    began, peak = time.perf_counter(), 0.0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, child.memory_info().rss / 1e6)
            time.sleep(0.02)
    assert child.returncode == 0, command
    return time.perf_counter() - began, peak


def megabytes(process: psutil.Process) -> float:
    """Resident memory, with that of the window's process."""
    return sum(one.memory_info().rss for one in (process, *process.children())) / 1e6
