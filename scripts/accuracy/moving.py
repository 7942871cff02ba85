"""Video built from held-out photos: a machine crosses, then another is cut to and cut away."""

from itertools import pairwise

import numpy as np

from livecam import Frame, boxes
from livecam.cli.console import print_table
from livecam.images import resized
from livecam.machines.training.evaluation import Rate
from livecam.threads import in_order
from scripts.accuracy import held_out
from scripts.accuracy.clips import watch
from scripts.accuracy.stills import Stage, stand
from scripts.training.scenes import Scene

SIZE, RATE, WIDTH = (640, 360), 15, 230
CROSSING, EMPTY, PARKED = 6 * RATE, 2 * RATE, 2 * RATE


def _film(stage: Stage, piece, random) -> list[Scene]:
    here, there = (resized(stage.field(random).image, SIZE) for _ in range(2))
    film = [Scene.on(here) for _ in range(CROSSING + EMPTY)] + [
        Scene.on(there) for _ in range(PARKED)
    ]
    for scene, x in zip(film, np.linspace(-WIDTH / 2, SIZE[0] + WIDTH / 2, CROSSING), strict=False):
        stand(scene, piece, (x, 200), WIDTH)
    for scene in film[-PARKED:]:
        stand(scene, piece, (320, 200), WIDTH)
    return film + [Scene.on(here) for _ in range(RATE // 2)]


def _judge(stage: Stage, index: int) -> dict:
    piece, random = stage.machines[index], np.random.default_rng(index)
    film = _film(stage, piece, random)
    noise = random.normal(0, 2, (7, *SIZE[::-1], 3))
    images = ((s.image + noise[i % 7]).clip(0, 255).astype(np.uint8) for i, s in enumerate(film))
    frames = (Frame(image, i / RATE) for i, image in enumerate(images))
    seen = watch(frames, held_out.without(piece.photo.source))
    whole = [
        i for i in range(CROSSING) if any(b[0] > 0 and b[2] < SIZE[0] for b, _ in film[i].machines)
    ]
    firsts = [seen[i][0] for i in whole if seen[i]]
    named = [i for i in range(CROSSING) if any(machine.brand for machine in seen[i])]
    labels = [machine.brand for machine in firsts]
    overlaps = [
        boxes.iou(np.array(seen[i][0].box, float), film[i].machines[0][0]) for i in whole if seen[i]
    ]
    return {
        "The box overlaps the machine (IoU 0.5) in 90% of frames": sum(o >= 0.5 for o in overlaps)
        >= 0.9 * len(whole),
        "It keeps one id while wholly in view": len({machine.id for machine in firsts}) == 1,
        "Its name changes at most once (unknown to named)": sum(a != b for a, b in pairwise(labels))
        <= 1,
        "It gets its name": any(m.brand == piece.photo.name for i in named for m in seen[i]),
        "It gets a wrong name at some time": any(
            m.brand not in (None, piece.photo.name) for s in seen for m in s
        ),
        "If named: within a second of being wholly in view": named[0] - whole[0] <= RATE
        if named
        else None,
        "It is gone a second after leaving": not any(seen[CROSSING + RATE : CROSSING + EMPTY]),
        "A name survives a cut": any(m.brand for s in seen[CROSSING + EMPTY + PARKED :] for m in s),
    }


def measure() -> None:
    stage = Stage()
    results = list(in_order(lambda index: _judge(stage, index), range(0, len(stage.machines), 6)))
    rows = [(k, Rate.of(r[k] for r in results if r[k] is not None)) for k in results[0]]
    print_table("A machine crossing the frame", ("", "Clips"), rows)
