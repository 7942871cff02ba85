"""Time against pixels and frames, and memory over 100,000 frames."""

import subprocess

import psutil

from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.reference import WORK

CLIP = "farm/clips/kubota_tractor_yard.mp4"
FRAMES = 100_000


def _by_size() -> None:
    rows = []
    for width, height in ((854, 480), (1280, 720), (1920, 1080), (3840, 2160)):
        options = f"-vf scale={width}:{height},setsar=1 -frames 300 -preset ultrafast"
        clip = tools.footage(f"size-{height}.mp4", CLIP, options)
        run = [*tools.LIVECAM, "run", clip, "--no-window", "-o", WORK / "ours.mp4", "--force"]
        one, every = tools.seconds([*run, "--duration", "0.01"]), tools.seconds(run)
        each = 1000 * (every - one) / 299
        rows.append(
            (
                f"{width}x{height}",
                f"{one:.2f}",
                f"{each:.1f}",
                f"{each / (width * height / 1e6):.1f}",
            )
        )
    print_table(
        "File to file", ("Size", "One frame, s", "ms a further frame", "ms a megapixel"), rows
    )


def _over_time() -> None:
    part = tools.footage("tiny.mp4", CLIP, "-vf scale=256:144,setsar=1,setpts=N/120/TB -r 120")
    clip = tools.footage("long.mp4", str(part), f"-c copy -frames {FRAMES}", loops=-1)
    run = [
        *tools.LIVECAM,
        "run",
        clip,
        "--no-window",
        "-o",
        WORK / "ours.mp4",
        "--force",
        "--log",
        "-",
    ]
    rows = []
    with psutil.Popen(run, stdout=subprocess.PIPE) as child:
        for count, _ in enumerate(child.stdout, 1):
            if count % (FRAMES // 5) == FRAMES // 5 - 1000:
                rows.append(
                    (count, f"{tools.megabytes(child):.0f}", f"{sum(child.cpu_times()[:2]):.0f}")
                )
    print_table("A long run at 256x144, recorded and logged", ("Frames", "MB", "CPU seconds"), rows)


def measure() -> None:
    _by_size()
    _over_time()
