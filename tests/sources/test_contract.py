"""What every kind of source promises."""

import threading
from contextlib import nullcontext
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from tests.sources.servers import Cameras, file_server, mjpeg_camera
from tests.support import ffmpeg, number_on, numbered, numbered_clip, wait_for


@pytest.fixture(params=["video", "url", "gif", "folder", "picture", "stream", "camera"])
def location(request, monkeypatch):
    kind = request.param
    with {"url": lambda: file_server(Path.cwd()), "stream": mjpeg_camera}.get(
        kind, nullcontext
    )() as server:
        if kind == "camera":
            monkeypatch.setattr(cv2, "VideoCapture", Cameras({"port 1": "Yard"}).capture)
            yield 0
        elif kind == "stream":
            yield server.url
        elif kind in ("folder", "picture"):
            for number in range(12):
                cv2.imwrite(f"{number}.png", numbered(number))
            yield "." if kind == "folder" else "3.png"
        else:
            numbered_clip(options="-movflags faststart")
            ffmpeg("-i numbered.mp4 numbered.gif")
            yield {"video": "numbered.mp4", "gif": "numbered.gif", "url": f"{server}/numbered.mp4"}[
                kind
            ]


def test_frames_are_bgr_in_order_and_the_thread_ends(location):
    with livecam.open_source(location) as source:
        frames = list(islice(source, 12))
    assert frames[0].index == 0
    for frame in frames:
        assert (frame.image.shape, frame.image.dtype) == ((64, 128, 3), np.uint8)
        assert frame.duration > 0
    for before, after in pairwise(frames):
        assert after.time > before.time
        assert number_on(after.image) - number_on(before.image) == after.index - before.index > 0
    assert source.reader.live or len(frames) == (1 if location == "3.png" else 12)
    assert next(source, None) is None
    wait_for(lambda: "livecam-source" not in [thread.name for thread in threading.enumerate()])


def test_a_duration_ends_it(location):
    with livecam.open_source(location, duration=0.5) as source:
        times = [frame.time for frame in source]
    assert 0 <= times[-1] - times[0] < 0.7
