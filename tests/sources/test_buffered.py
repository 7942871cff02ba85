"""The reader of watched cameras, and clips from its packets."""

import time
from contextlib import closing
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

from livecam.files.targets import Target
from livecam.result import FrameResult
from livecam.sinks.packet_recorder import PacketRecorder
from livecam.sources import camera, decoding, url_of
from livecam.sources.buffered import BufferedReader
from livecam.sources.receiver import Receiver, Webcam
from livecam.sources.source import Source
from tests.sources.servers import Cameras, mjpeg_camera
from tests.support import decoded, encode, number_on, numbered, numbered_clip, probe, wait_for


def reading(address):
    receiver = Receiver("gate", address)
    return receiver, closing(Source(BufferedReader(receiver)))


def test_a_taker_that_is_held_up_misses_nothing():
    receiver, opened = reading(numbered_clip(frames=40, rate=10))
    with opened as source:
        wait_for(lambda: receiver.has_ended)
        frames = list(source)
    assert number_on(frames[-1].image) == 39
    assert max(after.time - before.time for before, after in pairwise(frames)) < 0.65


def test_a_quiet_scene_is_hardly_decoded_and_what_comes_into_it_is_seen(monkeypatch):
    packets, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *job: packets.append(1) or decode(*job))
    images = [numbered(0)] * 100 + [numbered(number) for number in range(1, 11)]
    _, opened = reading(encode(images, "a.mp4", "-g 10 -bf 0 -sc_threshold 0", rate=10))
    with opened as source:
        frames = list(source)
    assert 1 in [number_on(frame.image) for frame in frames]
    assert len(packets) < 0.8 * len(images)
    steps = [after.time - before.time - after.still_for for before, after in pairwise(frames)]
    assert max(steps) < 0.5


@pytest.mark.parametrize("kind", ["hevc", "webcam"])
def test_other_cameras_give_clips_that_browsers_play(kind, monkeypatch):
    if kind == "webcam":
        cameras = Cameras({"usb1": "Gate"})
        monkeypatch.setattr(camera, "list_cameras", cameras.listed)
        monkeypatch.setattr(cv2, "VideoCapture", cameras.capture)
    address = Webcam(0) if kind == "webcam" else numbered_clip(options="-c:v libx265 -g 10")
    receiver, opened = reading(address)
    with opened as source:
        recorder = PacketRecorder(source.reader.passed, receiver.lock, 3)
        for number, frame in enumerate(islice(source, 8)):
            assert recorder.write(FrameResult(frame, None))
            if number == 3:
                start = recorder.start(Target(Path("clip.mp4"), growing=True))
        end = recorder.stop(frame.time, restart=False)
        recorder.finish(quietly=False)
    stream = probe("clip.mp4")
    assert (stream["codec_name"], stream["pix_fmt"]) == ("h264", "yuv420p")
    assert float(stream["duration"]) == approx(end - start, abs=0.3)
    assert set(np.diff([number_on(image) for image in decoded("clip.mp4")])) == {1}


def test_a_clip_ends_at_a_reconnection():
    with mjpeg_camera() as server:
        receiver, opened = reading(url_of(server.url, None))
        with opened as source:
            recorder = PacketRecorder(source.reader.passed, receiver.lock, 3)
            recorder.write(FrameResult(next(source), None))
            recorder.start(Target(Path("clip.mp4"), growing=True))
            server.state = "down"
            wait_for(lambda: receiver.problem)
            server.state = "up"
            deadline = time.monotonic() + 60
            while recorder.write(FrameResult(next(source), None)):
                assert time.monotonic() < deadline
            recorder.stop(0, restart=False)
            recorder.finish(quietly=False)
    assert len(decoded("clip.mp4")) >= 1
