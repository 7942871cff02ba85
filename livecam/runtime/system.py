"""What differs on Windows and macOS."""

import ctypes
import logging
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

WINDOWS, MACOS, LINUX = "win32", "darwin", "linux"
# AVAuthorizationStatus.
_NOT_ASKED, _AUTHORIZED = 0, 3
_PROMPT_SECONDS = 300
# The console is closed, the user logs off, or Windows shuts down. It then waits 5 seconds.
_CONSOLE_ENDINGS, _CONSOLE_SECONDS = (2, 5, 6), 4.8
_SYNCHRONIZE = 0x100000
_FOR_EVER = 0xFFFFFFFF
_SYSTEM_DPI_AWARE = 1
_M_ARENA_MAX = -8
_CREATE_NEW_PROCESS_GROUP = 0x200

log = logging.getLogger(__name__)


def runs_on(platform: str) -> bool:
    return sys.platform == platform


def prepare_for_opencv() -> None:
    """With hardware transforms, Windows may take 12 seconds to open a camera. OpenCV has its own
    copy of the environment, so this must come before its import."""
    if runs_on(WINDOWS):
        os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")


def may_use_cameras() -> bool:
    """OpenCV makes macOS ask, but fails without waiting for the answer."""
    if not runs_on(MACOS):
        return True
    import AVFoundation

    devices = AVFoundation.AVCaptureDevice
    video = AVFoundation.AVMediaTypeVideo
    if devices.authorizationStatusForMediaType_(video) == _NOT_ASKED:
        log.info("Waiting for you to allow the camera in the prompt of macOS")
        answered = threading.Event()
        devices.requestAccessForMediaType_completionHandler_(video, lambda _: answered.set())
        answered.wait(_PROMPT_SECONDS)
    return bool(devices.authorizationStatusForMediaType_(video) == _AUTHORIZED)


@contextmanager
def without_duplicate_class_warning() -> Iterator[None]:
    """OpenCV and PyAV both bundle FFmpeg's camera input, which we never use, and macOS warns of
    crashes when the second is loaded. Any other output is passed on."""
    if not runs_on(MACOS) or sys.__stderr__ is None:
        yield
        return
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.writelines(line for line in held if b"]: Class AVF" not in line)


def use_real_pixels() -> None:
    """Otherwise Windows enlarges the window on a scaled screen, past the screen's edge."""
    if runs_on(WINDOWS):
        _windows_library("shcore").SetProcessDpiAwareness(_SYSTEM_DPI_AWARE)


def hidden_window_is_closed() -> bool:
    """On macOS, OpenCV's window has no close button, and is not visible while it is minimised."""
    return not runs_on(MACOS)


def beyond_ctrl_c() -> dict[str, Any]:
    """The options of `Popen` for a child that Ctrl-C does not reach."""
    if runs_on(WINDOWS):
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def wait_for_end_of_parent(parent: int) -> None:
    """Windows gives an orphan no new parent, so `getppid` never changes there."""
    if not runs_on(WINDOWS):
        while os.getppid() == parent:
            time.sleep(0.5)
        return
    kernel = _windows_library("kernel32")
    kernel.OpenProcess.restype = ctypes.c_void_p
    if handle := kernel.OpenProcess(_SYNCHRONIZE, False, parent):
        kernel.WaitForSingleObject(ctypes.c_void_p(handle), ctypes.c_ulong(_FOR_EVER))


@contextmanager
def when_console_closes(interrupt: Callable[[], object]) -> Iterator[None]:
    """Windows sends no signal then. It calls a handler on a new thread, and ends the process when
    that returns, so the handler waits for the end of the block."""
    if not runs_on(WINDOWS):
        yield
        return
    finished = threading.Event()

    def handle(event: int) -> bool:
        if event not in _CONSOLE_ENDINGS:
            return False
        interrupt()
        finished.wait(_CONSOLE_SECONDS)
        return True

    kernel = _windows_library("kernel32")
    # On 64-bit Windows there is only one calling convention.
    handler = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_ulong)(handle)
    kernel.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        finished.set()
        kernel.SetConsoleCtrlHandler(handler, False)


def share_one_heap() -> None:
    """glibc gives each thread a heap, and lets each keep all that it ever needed at once. With many
    threads that handle frames, that is a third of the program's memory."""
    if runs_on(LINUX) and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_ARENA_MAX, 1)


def is_system_file(status: os.stat_result) -> bool:
    """Windows marks its own with attributes rather than with a dot."""
    hidden_and_system = 0x6
    return getattr(status, "st_file_attributes", 0) & hidden_and_system == hidden_and_system


def _windows_library(name: str) -> Any:
    return vars(ctypes)["WinDLL"](name)
