"""The program that owns the window: `python -m livecam.player.window_process TITLE`.

OpenCV's window aborts the process when there is no display, hangs if PyAV was loaded first, and
must run on the main thread. In a process of its own, none of that can reach a recording.

It reads `WIDTH HEIGHT FILE` for each image, whose pixels are in that file, and writes one line
for each event: `screen WIDTH HEIGHT`, `taken`, `shown`, `key CODE` and `mouse X Y press|drag`.
It ends with the window.
"""

import mmap
import os
import queue
import sys
import threading
import traceback
from contextlib import suppress
from functools import cache

import cv2
import numpy as np
import screeninfo

from livecam.runtime import system

_POLL_SECONDS = 0.004  # OpenCV keeps only the last key that was pressed between two polls.


def _tell(*words: object) -> None:
    print(*words, flush=True)


def _screen_size() -> tuple[int, int]:
    try:
        monitors = screeninfo.get_monitors()
    except screeninfo.ScreenInfoError:
        return (1280, 720)
    monitor = max(monitors, key=lambda monitor: bool(monitor.is_primary))
    return monitor.width, monitor.height


@cache
def _mapped(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with suppress(OSError):  # So that not even a kill leaves it behind. Windows refuses.
        os.unlink(path)
    return memory


def _listen(requests: queue.Queue[str]) -> None:
    with open(sys.stdin.fileno(), encoding="utf-8") as lines:
        for line in lines:
            requests.put(line.rstrip("\n"))
    os._exit(0)  # The main thread may be held up, as while the window is dragged.


class _Window:
    def __init__(self, title: str) -> None:
        cv2.namedWindow("livecam", cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO | cv2.WINDOW_GUI_NORMAL)
        cv2.setWindowTitle("livecam", title)
        cv2.setMouseCallback("livecam", self._on_mouse)
        self._drag: tuple[int, int] | None = None
        self.screen = _screen_size()
        self._size = (0, 0)
        self._was_visible = False

    def show(self, request: str) -> None:
        width, height, path = request.split(" ", 2)
        size = int(width), int(height)
        cv2.imshow("livecam", np.ndarray((size[1], size[0], 3), np.uint8, _mapped(path)))
        _tell("taken")
        if size != self._size:
            cv2.resizeWindow("livecam", *size)
            if self._size == (0, 0):  # It was placed while still empty; later the user places it.
                room_x, room_y = np.subtract(self.screen, size).tolist()
                cv2.moveWindow("livecam", room_x // 2, room_y // 3)
            self._size = size

    def _on_mouse(self, event: int, x: int, y: int, flags: int, _: object) -> None:
        if event == cv2.EVENT_LBUTTONDOWN:
            _tell("mouse", x, y, "press")
        elif event == cv2.EVENT_MOUSEMOVE and flags & cv2.EVENT_FLAG_LBUTTON:
            self._drag = x, y

    def is_open(self) -> bool:
        """Closed means seen once and no longer: GTK never reports a window as visible."""
        key = cv2.waitKeyEx(1)
        if key != -1:
            _tell("key", key)
        if self._drag:  # Only the latest place counts.
            _tell("mouse", *self._drag, "drag")
            self._drag = None
        try:
            visible = cv2.getWindowProperty("livecam", cv2.WND_PROP_VISIBLE) >= 1
        except cv2.error:  # Qt, once its last window is gone.
            return False
        self._was_visible |= visible
        return visible or not (self._was_visible and system.hidden_window_is_closed())


def main() -> None:
    system.use_real_pixels()
    cv2.setNumThreads(1)
    window = _Window(sys.argv[1])
    _tell("screen", *window.screen)
    requests: queue.Queue[str] = queue.Queue(2)
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    request = None
    while window.is_open():
        if request:
            _tell("shown")  # Waiting for a key has just painted it.
        try:
            request = requests.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            request = None
            continue
        window.show(request)


if __name__ == "__main__":
    # The listener may be in the middle of a read, which would block a tidy exit.
    try:
        main()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
