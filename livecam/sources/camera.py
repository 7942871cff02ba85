"""Cameras, through OpenCV's device layer."""

import os
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from livecam.errors import SourceError
from livecam.frame import Frame
from livecam.imaging.images import Image, Size, size_of
from livecam.runtime import system
from livecam.runtime.threads import SharedSetting
from livecam.sources.source import Reader

# Camera numbers belong to a backend, so listing and opening must name the same one.
BACKEND = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
MAX_NUMBER = 99  # OpenCV reads the hundreds of a number as a backend.
# Raw video over USB 2 holds 30 frames a second only up to about this size.
_LARGEST_RAW_PIXELS = 640 * 480
# Some cameras fail their first reads while they wake.
_WAKING_SECONDS = 1.0


@dataclass(frozen=True)
class Camera:
    number: int
    name: str
    device: str | None = None
    """Its place: the port that it is in, or on Linux its file."""
    product: tuple[int | None, int | None] = (None, None)


def list_cameras() -> list[Camera]:
    from cv2_enumerate_cameras import enumerate_cameras

    found = (Camera(x.index, x.name, x.path, (x.vid, x.pid)) for x in enumerate_cameras(BACKEND))
    return sorted(found, key=lambda camera: camera.number)


class CameraReader(Reader):
    """Numbers shift when a camera is unplugged, so it is known again by what it is."""

    live = True
    seekable = False

    def __init__(self, device: int | str, size: Size | None, fps: float | None) -> None:
        self.name = f"camera {device}"
        self._device = device
        self._size = size
        self._fps = fps
        if isinstance(device, int) and not 0 <= device <= MAX_NUMBER:
            raise SourceError(f"there is no {self.name}; `livecam cameras` lists them")
        if not system.may_use_cameras():
            where = "System Settings > Privacy & Security > Camera"
            raise SourceError(f"macOS does not allow {self.name}: allow your terminal in {where}")
        self._at_first = list_cameras()
        self._capture = self._connect(device)
        self._started = time.monotonic()

    def frames(self, start: float) -> Generator[Frame]:
        if not self._capture.isOpened():
            self._capture = self._reconnect()
        try:
            while (image := _read(self._capture)) is not None:
                now = time.monotonic()
                duration = 1 / (self.rate or 30)
                yield Frame(image, now - self._started, duration=duration, arrived=now)
        finally:
            self.close()
        raise SourceError(f"{self.name} stopped sending pictures")

    def close(self) -> None:
        self._capture.release()

    def _reconnect(self) -> cv2.VideoCapture:
        device = self._device_now()
        if device is not None:
            capture = self._connect(device)
            if self._device_now() == device:  # The list may have changed meanwhile.
                return capture
            capture.release()
        raise SourceError(f"{self.name} is not connected")

    def _device_now(self) -> int | str | None:
        cameras = list_cameras()
        own = next(
            (one for one in self._at_first if self._device in (one.number, one.device)), None
        )
        if own is None:
            is_link = isinstance(self._device, str) and os.path.islink(self._device)
            return self._device if is_link or cameras == self._at_first else None
        twins = [one.device for one in self._at_first if _is_alike(one, own) and one != own]
        alike = [one for one in cameras if _is_alike(one, own) and one.device not in twins]
        in_place = [one for one in alike if one.device == own.device]
        # In another port it cannot be told from a twin that has been moved.
        found = in_place or ([] if twins else alike)
        return found[0].number if len(found) == 1 else None

    def _connect(self, device: int | str) -> cv2.VideoCapture:
        with _quiet_opencv:
            capture = cv2.VideoCapture(device, BACKEND)
        if capture.isOpened():
            self._ask_for_mode(capture)
            if (image := _read(capture)) is not None:
                rate = capture.get(cv2.CAP_PROP_FPS)
                self.rate = rate if rate > 0 else None
                self.mode = "{}×{}".format(*size_of(image))
                if self.rate:
                    self.mode += f" at {rate:.3g}"
                return capture
        capture.release()
        raise SourceError(self._why_not())

    def _ask_for_mode(self, capture: cv2.VideoCapture) -> None:
        # Sizes belong to a format and rates to a size, so the order matters.
        large = self._size is not None and self._size[0] * self._size[1] > _LARGEST_RAW_PIXELS
        # Windows and macOS choose the format themselves, and ignore the request.
        if system.runs_on(system.LINUX) and (large or (self._fps or 0) > 30):
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        if self._fps:
            capture.set(cv2.CAP_PROP_FPS, self._fps)

    def _why_not(self) -> str:
        if isinstance(self._device, int):
            if self._device not in (camera.number for camera in list_cameras()):
                absent = "is not connected"
                if Path(f"/dev/video{self._device}").exists():
                    absent = "is no camera that you may use (are you in the group `video`?)"
                return f"{self.name} {absent}; `livecam cameras` lists them"
        elif not os.access(self._device, os.R_OK | os.W_OK):
            return f"no permission to use {self.name} (are you in the group `video`?)"
        return f"{self.name} is busy in another program, or the system's privacy settings block it"


def _is_alike(first: Camera, second: Camera) -> bool:
    return (first.name, first.product) == (second.name, second.product)


@SharedSetting
@contextmanager
def _quiet_opencv() -> Iterator[None]:
    """Its warnings would stand above our one line."""
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(0)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)


def _read(capture: cv2.VideoCapture) -> Image | None:
    deadline = time.monotonic() + _WAKING_SECONDS
    while True:
        try:
            succeeded, image = capture.read()
        except cv2.error:  # A torn MJPEG frame.
            succeeded = False
        if succeeded:
            return np.asarray(image)
        if time.monotonic() > deadline:
            return None
        time.sleep(_WAKING_SECONDS / 10)
