"""Line counts on staged films of machines that stop, turn back and pass each other."""

import os
import tempfile
from collections import Counter
from itertools import pairwise

import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.machines.training.evaluation import Rate
from scripts.footage.yard import Drive, Yard

# Seeds 1 and 2 were used in development.
SEED = int(os.environ.get("LIVECAM_SEED", 3))
RATES = 2, 5, 12, 30
# For each machine its places across the frame. It waits wherever one is repeated.
SCENES = {
    "Straight through": [[-0.3, 1.3]],
    "Stops on the line": [[-0.3, 0.5, 0.5, 0.52, 0.48, 1.3]],
    "Turns round past it": [[-0.3, 0.8, 0.8, -0.3]],
    "Backs away from it": [[-0.3, 0.47, 0.47, -0.3]],
    "Two pass each other": [[-0.3, 1.3], [1.3, -0.3]],
    "One passes one that waits": [[-0.3, 0.5, 0.5, 0.5, 1.3], [1.3, 1.3, -0.3]],
}


def _drive(piece, places, lane: int, random) -> Drive:
    speed = random.uniform(0.2, 0.35)
    steps = [max(abs(b - a) / speed, 2.5 if a == b else 0.5) for a, b in pairwise(places)]
    height = random.uniform(0.45, 0.52) + 0.16 * lane
    return Drive(piece, random.uniform(0.16, 0.3), height, np.cumsum([0, *steps]).tolist(), places)


def _expected(places) -> list[str]:
    sides = [place > 0.5 for place in places if abs(place - 0.5) > 0.1]
    return ["in" if after else "out" for before, after in pairwise(sides) if before != after]


def measure() -> None:
    right, wanted, extra = Counter(), Counter(), Counter()
    for fold, rate in enumerate(RATES):
        yard = Yard(fold, SEED, (960, 540), rate)
        random, cast = np.random.default_rng([fold, SEED]), iter(yard.cast(16))
        for number, (title, ways) in enumerate(2 * list(SCENES.items())):
            if number >= len(SCENES):
                ways = [[1 - place for place in places] for places in ways]
            drives = [_drive(next(cast), way, lane, random) for lane, way in enumerate(ways)]
            video = yard.drives(f"drive-{number}", max(one.times[-1] for one in drives), drives)
            with tempfile.TemporaryDirectory() as folder:
                found = livecam.scan(video, folder, lines="gate=0.5,0,0.5,1").crossings
            counted = Counter(one.direction for one in found)
            expected = Counter(direction for way in ways for direction in _expected(way))
            for key in title, f"{rate} fps", "All":
                right[key] += (counted & expected).total()
                wanted[key] += expected.total()
                extra[key] += (counted - expected).total()
    keys = *SCENES, *(f"{rate} fps" for rate in RATES), "All"
    rows = [(key, Rate(right[key], wanted[key]), extra[key]) for key in keys]
    print_table("Crossings", ("", "Counted in the right direction", "Extra"), rows)
