import threading
from types import SimpleNamespace

import cv2
import pytest

import livecam
from livecam import SourceError
from livecam.runtime import system
from livecam.sources import camera
from tests.sources.servers import Cameras
from tests.support import wait_for


@pytest.fixture
def cameras(monkeypatch):
    cameras = Cameras({"port 1": "Yard", "port 2": "Built-in"})
    monkeypatch.setattr(cv2, "VideoCapture", cameras.capture)
    monkeypatch.setattr(camera, "list_cameras", cameras.listed)
    return cameras


def pretend(monkeypatch, platform):
    monkeypatch.setattr(system, "runs_on", lambda asked: asked == platform)


@pytest.mark.parametrize(("platform", "first"), [(system.LINUX, 0), (system.WINDOWS, 1)])
def test_a_mode_is_asked_for_and_what_was_granted_is_told(cameras, monkeypatch, platform, first):
    pretend(monkeypatch, platform)
    with livecam.open_source(0, size=(1920, 1080), fps=30) as source:
        assert source.reader.mode == "128×64 at 50"
    wanted = [
        (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        (cv2.CAP_PROP_FRAME_WIDTH, 1920),
        (cv2.CAP_PROP_FRAME_HEIGHT, 1080),
        (cv2.CAP_PROP_FPS, 30),
    ]
    assert cameras.requests == wanted[first:]


@pytest.mark.parametrize(("other", "port"), [("Built-in", 1), ("Built-in", 3), ("Yard", 1)])
def test_no_other_camera_takes_the_place_of_an_unplugged_one(cameras, other, port):
    cameras.plugged["port 2"] = other
    with livecam.open_source("0") as source:
        before = next(source)
        del cameras.plugged["port 1"]
        wait_for(lambda: source.reconnecting)
        tries = cameras.times_listed
        wait_for(lambda: cameras.times_listed > tries + 1)
        cameras.plugged[f"port {port}"] = "Yard"
        wait_for(lambda: not source.reconnecting)
        after = next(source)
    assert after.time > before.time + 1
    assert cameras.opened == ["port 1", f"port {port}"]


def test_a_busy_camera_is_named_as_busy(cameras):
    cameras.busy = True
    with pytest.raises(SourceError, match="camera 0 is busy"):
        livecam.open_source(0)


@pytest.mark.parametrize("allowed", [True, False])
def test_macos_is_given_time_to_ask(cameras, monkeypatch, allowed):
    """As Apple documents it: the request returns at once, and the handler comes on any thread."""
    statuses = [0]

    def answer(handler):
        cameras.busy = not allowed
        statuses.append(3 if allowed else 2)
        handler(allowed)

    device = SimpleNamespace(
        authorizationStatusForMediaType_=lambda _: statuses[-1],
        requestAccessForMediaType_completionHandler_=(
            lambda _, handler: threading.Timer(1.5, answer, [handler]).start()
        ),
    )
    framework = SimpleNamespace(AVCaptureDevice=device, AVMediaTypeVideo="vide")
    monkeypatch.setitem(system.sys.modules, "AVFoundation", framework)
    pretend(monkeypatch, system.MACOS)
    cameras.busy = True
    if allowed:
        with livecam.open_source(0) as source:
            assert next(source).image.shape == (64, 128, 3)
    else:
        with pytest.raises(SourceError, match="Privacy & Security"):
            livecam.open_source(0)
