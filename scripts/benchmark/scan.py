"""`livecam scan` beside ffmpeg merely decoding the same footage."""

import tempfile

from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.footage.yard import Yard

YARD = Yard(2, 1)
# A name, the number of ten-second takes, one in how many has a visit, and the encoding.
FOOTAGE = (
    ("empty", 60, 999, "quality"),
    ("quiet", 66, 22, "quality"),
    ("quiet", 66, 22, "bit-rate"),
    ("busy", 18, 1, "quality"),
)
SIZES = *((footage, 1) for footage in FOOTAGE), (FOOTAGE[1], 5)


def row(name: str, takes: int, every: int, encoding: str, times: int) -> tuple:
    path, crossings = YARD.film("visit", YARD.cast(6), takes * times, every, encoding)
    in_view = sum(crossing.end - crossing.start for crossing in crossings) / (10 * takes * times)
    *timing, found = _timed(path)
    minutes = f"{takes * times / 6:.1f}"
    return name, encoding, minutes, f"{in_view:.0%}", *timing, f"{found} of {len(crossings)}"


def _handheld() -> tuple:
    """The worst case: the camera moves, and a machine is always in view."""
    options = "-vf scale=1920:1080,setsar=1 -r 25 -preset superfast -b:v 4M -bf 0 -g 50"
    once = tools.footage("handheld.mp4", "farm/clips/fendt_tractor_woods.mp4", options)
    path = tools.footage("handheld-x7.mp4", str(once), "-c copy", loops=6)
    return "real clip, looped", "bit-rate", "2.9", "100%", *_timed(path)


def _timed(path) -> tuple:
    decoding = tools.seconds([*tools.FFMPEG, "-i", path, "-f", "null", "-"])
    with tempfile.TemporaryDirectory() as folder:
        seconds, megabytes = tools.seconds_and_megabytes(
            [*tools.LIVECAM, "scan", path, "-o", folder]
        )
        with open(f"{folder}/sightings.csv") as table:
            found = len(table.readlines()) - 1
    return (
        f"{decoding:.1f}",
        f"{seconds:.1f}",
        f"{seconds / decoding:.2f}",
        f"{megabytes:.0f}",
        found,
    )


def measure() -> None:
    header = "Footage", "Constant", "Minutes", "In view", "ffmpeg, s", "scan, s", "Ratio", "MB"
    rows = [row(*footage, times) for footage, times in SIZES]
    print_table("Scanning 1080p25", (*header, "Sightings"), [*rows, _handheld()])
