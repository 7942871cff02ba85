import os
import subprocess
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam import SourceError
from livecam.sources import camera, decoding
from tests.sources.servers import PASSWORD, FakeCapture, file_server, mjpeg_camera, rtsp_camera
from tests.support import (
    PLAIN,
    cli,
    frame_times,
    log_lines,
    number_on,
    numbered_clip,
    probe,
    program,
    refusal,
    running,
    wait_for,
)


@pytest.fixture
def device(monkeypatch):
    capture = type("Capture", (FakeCapture,), {})
    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(camera, "list_cameras", lambda: [camera.Camera(0, "Yard")])
    return capture


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted():
    with mjpeg_camera() as server, livecam.open_source(server.url) as source:
        first = next(source)
        wait_for(lambda: source.dropped >= 12)
        frame = next(source)
    assert number_on(frame.image) - number_on(first.image) == frame.index > 12
    # MJPEG has no timestamps: its 15 frames a second must not be taken for 25.
    assert (frame.time - first.time) / frame.index > 1 / 20


@pytest.mark.parametrize("trouble", ["stalled", "down"])
def test_a_stream_comes_back_by_itself(trouble, monkeypatch, caplog):
    monkeypatch.setattr(decoding, "TIMEOUT", 1.0)
    with mjpeg_camera() as server, livecam.open_source(server.url) as source:
        before = next(source)
        server.state = trouble
        wait_for(lambda: source.reconnecting)
        server.state = "up"
        wait_for(lambda: not source.reconnecting)
        after = list(islice(source, 3))[-1]
    assert after.time > before.time + 0.25
    assert "reconnecting" in caplog.text
    assert PASSWORD not in caplog.text


def test_an_rtsp_recording_goes_on_through_a_restart_with_its_sound():
    with rtsp_camera() as port:
        pass
    url = f"rtsp://127.0.0.1:{port}/yard"
    with ExitStack() as stack:
        with rtsp_camera(port):
            child = stack.enter_context(running(url, *PLAIN, "-o", "a.mp4", "--log", "log"))
            wait_for(lambda: len(log_lines("log")) > 20)
        time.sleep(1)
        count = len(log_lines("log"))
        with rtsp_camera(port):
            wait_for(lambda: len(log_lines("log")) > count + 20)
            child.terminate()
            messages = child.communicate(timeout=30)[1]
    assert "reconnecting" in messages
    times, logged = frame_times("a.mp4"), [line["time"] for line in log_lines("log")]
    assert times == pytest.approx(np.subtract(logged, logged[0]), abs=1e-3)
    assert np.diff(times).max() > 1
    assert float(probe("a.mp4", "a")["duration"]) == pytest.approx(times[-1], abs=0.7)


def test_live_hls_is_played_at_its_own_pace_and_not_in_bursts():
    clip = numbered_clip(frames=250, options="-g 25 -sc_threshold 0")
    command = f"-v error -re -stream_loop 9 -i {clip} -c copy -f hls -hls_time 1 live.m3u8"
    with (
        subprocess.Popen([program("ffmpeg"), *command.split()]) as encoder,
        file_server(Path.cwd()) as url,
    ):
        try:
            wait_for(Path("live2.ts").exists)
            with livecam.open_source(f"{url}/live.m3u8") as source:
                numbers = [number_on(frame.image) for frame in islice(source, 75)]
        finally:
            encoder.kill()
    assert source.reader.live
    assert np.median(np.diff(numbers)) == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_live_and_ends_with_its_writer():
    os.mkfifo("pipe")
    command = f"-v error -re -i {numbered_clip(frames=75)} -c copy -f mpegts -y pipe"
    with (
        subprocess.Popen([program("ffmpeg"), *command.split()]),
        livecam.open_source("pipe") as source,
    ):
        assert [number_on(frame.image) for frame in source][-1] == 74
    assert source.reader.live


def test_a_password_reaches_no_message_and_no_file():
    with mjpeg_camera() as server:
        done = cli(server.url, *PLAIN, "--duration", 0.5, "-o", "a.mp4", "--log", "log")
        wrong = server.url.replace("farmer", "guest")
        messages = [
            done.stderr,
            refusal(f"{wrong}?token={PASSWORD}", *PLAIN),
            refusal("run", "a.mp4", server.url, status=2),
            refusal("identify", server.url),
            cli("identify", server.url, "--json", status=1).stdout,
        ]
        with pytest.raises(SourceError, match="401") as caught:
            livecam.open_source(wrong)
    assert caught.value.__cause__ is None
    assert caught.value.__suppress_context__
    assert PASSWORD not in "".join([*messages, str(caught.value)])
    assert PASSWORD.encode() not in Path("a.mp4").read_bytes() + Path("log").read_bytes()


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:p@ss/w#rd@cam:554/live",
        "http://cam:554/user=admin&password=secret",
        "rtsp://a:b c@cam:554?x=y",
    ],
)
def test_a_url_is_shown_as_its_host_alone(url):
    assert livecam.errors.without_secrets(url).partition("://")[2] == "cam:554"


def test_a_large_mode_is_asked_for_as_mjpeg_and_what_was_granted_is_told(device):
    with livecam.open_source(0, size=(1920, 1080), fps=30) as source:
        assert source.reader.mode == "128×64 at 50"
    assert device.requests == [
        (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        (cv2.CAP_PROP_FRAME_WIDTH, 1920),
        (cv2.CAP_PROP_FRAME_HEIGHT, 1080),
        (cv2.CAP_PROP_FPS, 30),
    ]


def test_an_unplugged_camera_comes_back(device):
    with livecam.open_source("0") as source:
        before = next(source)
        device.plugged = False
        wait_for(lambda: source.reconnecting)
        device.plugged = True
        wait_for(lambda: not source.reconnecting)
        assert next(source).time > before.time + 1


def test_a_busy_camera_is_named_as_busy(device):
    device.busy = True
    with pytest.raises(SourceError, match="camera 0 is busy"):
        livecam.open_source(0)
