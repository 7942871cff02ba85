"""Machines and track records that need no video and no network."""

import numpy as np

from livecam.machines import paint
from livecam.machines.machine import Machine, TrackFacts
from livecam.machines.tracking.records import TrackRecord

FRAME = 1280, 720
GREEN, RED = (40, 130, 50), (30, 30, 200)


def appearance(color):
    return paint.Appearance(paint.colour_bins(np.array([[color]], np.uint8))[0, 0])


def box_at(left):
    return np.array([left, 300, left + 200, 450], float)


def machine(id=1, left=0, make=None, confidence=0.8, missed=False):
    facts = TrackFacts(appearance(GREEN), 10, 1.0, None, 1.0, False)
    box = tuple(int(side) for side in box_at(left))
    return Machine(id, "tractor", make, confidence, [], box, [], "", missed, make, track=facts)


def record(start, end, left, right, color=GREEN, make=None, confidence=0.8, **more):
    """It goes from one place to the other at a steady speed."""
    path = np.array([[start, *box_at(left)], [end, *box_at(right)]])
    known = {"detections": 10} | more
    return TrackRecord(path, FRAME, machine(1, left, make, confidence), appearance(color), **known)
