"""The window, as the player sees it. It lives in `window_process.py`."""

import logging
import mmap
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from livecam.imaging.images import Image, Size, fitted, size_of
from livecam.runtime import system

CLOSED = "closed"
# Room for the title bar and the task bar.
_SCREEN_SHARE = 0.9
_END_SECONDS, _SHOW_TIMEOUT_SECONDS = 2, 0.1
# X11, Windows and macOS number the arrows differently.
_KEY_NAMES = {
    **dict.fromkeys((65361, 2424832, 63234), "left"),
    **dict.fromkeys((65363, 2555904, 63235), "right"),
    **dict.fromkeys((65362, 2490368, 63232), "up"),
    **dict.fromkeys((65364, 2621440, 63233), "down"),
    **{27: "escape", 65307: "escape", 32: "space", 65451: "+", 65453: "-"},
}


class Pointer(NamedTuple):
    """The left button is down at this pixel of the image."""

    x: int
    y: int
    pressed: bool
    """It has just gone down, and is not being dragged."""


class Window:
    """Starts opening at once; `opened` tells whether there was a display for it."""

    def __init__(self, title: str) -> None:
        self._delays: Counter[int] = Counter()
        """How many live frames took each number of milliseconds from arrival to the screen."""
        self._arrivals: deque[float | None] = deque()
        self._screen: Size | None = None
        self._started, self._taken = threading.Event(), threading.Event()
        self._taken.set()
        self._keys: queue.Queue[str | Pointer] = queue.Queue(64)
        self._size: Size | None = None
        self._closed = False
        self._memory: mmap.mmap | None = None
        self._path: Path | None = None
        self._waiting: tuple[Image, float | None] | None = None
        """The newest image, while the window takes none."""
        self._sending = threading.Lock()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "livecam.player.window_process", title],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            encoding="utf-8",
            env=os.environ | environment,
            **system.beyond_ctrl_c(),  # That is for the player, which then closes the window.
        )
        threading.Thread(target=self._listen, name="livecam-window", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """In a venv on Windows, our child only stands for the window's process, which a kill
        would not end at once. That ends with its input."""
        with self._sending, suppress(OSError):
            self._closed = True
            assert self._process.stdin is not None
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_END_SECONDS)
        self._process.kill()
        self._process.wait()
        self._errors.close()
        if self._memory is not None and self._path is not None:
            self._memory.close()
            with suppress(OSError):
                self._path.unlink()

    def opened(self) -> bool:
        self._started.wait(20)
        return self._screen is not None

    def has_crashed(self) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_END_SECONDS)
        return bool(self._process.returncode)

    def failure(self) -> str:
        """Why the window did not open or has crashed, from the last words of its process."""
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace")
        if re.search("could not connect to display|Can't initialize GTK", said):
            return "There is no display to open a window on"
        lines = [line.strip() for line in said.splitlines() if line.strip()]
        if "Traceback" in said:
            lines = lines[-1:]
        if self.has_crashed():
            lines.append(f"(exit status {self._process.returncode})")
        return f"The window failed: {' '.join(lines[-4:]) or 'it gave no answer'}"

    def size_for(self, natural: Size) -> Size:
        """The picture's own size, unless that is too large for the screen or too small to read."""
        largest = fitted(natural, self._bounds())
        smallest = fitted(natural, (640, 480))
        width, height = min(largest, max(natural, smallest))
        return max(width, min(320, self._bounds()[0])), max(height, min(270, self._bounds()[1]))

    def show(self, image: Image, arrived: float | None = None) -> None:
        """`image` has a size from `size_for`. Windows holds a window up while it is dragged;
        then only the newest image is kept for it, and the run goes on."""
        if self._waiting is None:
            self._taken.wait(_SHOW_TIMEOUT_SECONDS)
        with self._sending:
            self._waiting = image, arrived
            self._size = size_of(image)
        self._send_waiting()

    @contextmanager
    def telling_of_compiling(self) -> Iterator[None]:
        """The player cannot draw while numba compiles, so the window shows the log's notice."""
        from livecam.imaging.canvas import notice_image

        def show(record: logging.LogRecord) -> bool:
            if self.opened():
                self.show(
                    notice_image(record.getMessage(), self._size or self.size_for((640, 360)))
                )
            return True

        logger = logging.getLogger("livecam.runtime.jit")
        logger.addFilter(show)
        try:
            yield
        finally:
            logger.removeFilter(show)

    def key(self, timeout: float) -> str | Pointer | None:
        """A character, a key's name, the mouse or CLOSED, as soon as there is one."""
        try:
            return self._keys.get(timeout=max(timeout, 0))
        except queue.Empty:
            return CLOSED if self._closed else None

    def usual_delay(self) -> int | None:
        """Milliseconds from arrival to the screen that 95% of live frames stayed within."""
        delays = self._delays.copy()
        left = 0.95 * self._delays.total()
        for delay in sorted(delays):
            left -= delays[delay]
            if left <= 0:
                return delay
        return None

    def _send_waiting(self) -> None:
        with self._sending:
            if self._waiting is None or self._closed or not self._taken.is_set():
                return
            (image, arrived) = self._waiting
            self._waiting = None
            self._taken.clear()
            self._arrivals.append(arrived)
            np.ndarray(image.shape, np.uint8, self._shared_memory())[:] = image
            with suppress(OSError):  # The listener reports a window that has gone.
                print(*image.shape[1::-1], self._path, file=self._process.stdin, flush=True)

    def _bounds(self) -> Size:
        assert self._screen is not None
        return int(_SCREEN_SHARE * self._screen[0]), int(_SCREEN_SHARE * self._screen[1])

    def _shared_memory(self) -> mmap.mmap:
        if self._memory is None:
            folder = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
            with tempfile.NamedTemporaryFile(prefix="livecam-", dir=folder, delete=False) as file:
                file.truncate(3 * self._bounds()[0] * self._bounds()[1])
                self._path = Path(file.name)
                self._memory = mmap.mmap(file.fileno(), 0)
        return self._memory

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                self._handle(line.split())
        self._closed = True
        self._started.set()
        self._taken.set()

    def _handle(self, words: list[str]) -> None:
        match words:
            case ["screen", width, height]:
                self._screen = int(width), int(height)
                self._started.set()
            case ["taken"]:
                self._taken.set()
                self._send_waiting()
            case ["shown"]:
                if (arrived := self._arrivals.popleft()) is not None:
                    self._delays[round(1000 * (time.monotonic() - arrived))] += 1
            case ["mouse", x, y, action]:
                with suppress(queue.Full):
                    self._keys.put_nowait(Pointer(int(x), int(y), pressed=action == "press"))
            case ["key", code]:
                name = _KEY_NAMES.get(int(code)) or chr(min(int(code), 127)).lower()
                with suppress(queue.Full):
                    self._keys.put_nowait(name)
