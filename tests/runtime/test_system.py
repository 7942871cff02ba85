"""Windows and macOS, by stand-ins that behave as their documentation and OpenCV's source say."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

import livecam
from livecam.cli.console import stopping_on_signals
from livecam.player import window, window_process
from livecam.runtime import system
from scripts import start
from tests.archive.footage import crossing, film, listed, table, yard
from tests.support import SAMPLES, wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="stands in for Windows")


@pytest.fixture
def windows(monkeypatch):
    """The functions of its libraries."""
    library = Mock()
    monkeypatch.setattr(system, "runs_on", lambda platform: platform == system.WINDOWS)
    monkeypatch.setattr(system, "_windows_library", lambda _: library)
    return library


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr(system, "runs_on", lambda platform: platform == system.MACOS)


@pytest.fixture
def open_in_excel(monkeypatch):
    """The names of files that can be read, but neither moved nor replaced."""
    names, replace = set(), os.replace

    def unless_open(source, target):
        if {Path(source).name, Path(target).name} & names:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", unless_open)
    return names


def test_an_open_table_stops_nothing_and_is_brought_up_to_date_later(open_in_excel, caplog):
    livecam.scan(film("a.mp4", yard(8, crossing("claas", 2, 6))), "out")
    open_in_excel.add("sightings.csv")
    livecam.correct("out", 1, name="Ours")
    Path("out/sightings.csv").write_bytes(Path("out/sightings.csv").read_bytes() + b"\r\n")
    livecam.scan(film("b.mp4", yard(8, crossing("fendt", 2, 6))), "out")
    assert "sightings.csv is open in another program" in caplog.text
    assert [row["label"] for row in listed()] == ["Ours", "Fendt"]
    open_in_excel.clear()
    livecam.scan("b.mp4", "out")
    assert [row["label"] for row in table()] == ["Ours", "Fendt"]
    assert len(list(Path("out").glob("*sightings*.csv*"))) == 2


def test_a_result_that_cannot_replace_an_open_one_is_kept_beside_it(open_in_excel):
    list(livecam.tray.count_files(SAMPLES / "claas.jpg", "out"))
    open_in_excel.add("objects.csv")
    with pytest.raises(livecam.OutputError, match="open in another program; the new one is"):
        list(livecam.tray.count_files(SAMPLES / "claas.jpg", "out", force=True))
    old, new = Path("out").glob("objects*.csv")
    assert old.read_bytes() == new.read_bytes()


def test_closing_the_console_waits_until_the_clip_is_finished(windows):
    stop, events = threading.Event(), []
    with stopping_on_signals(stop):
        handler = windows.SetConsoleCtrlHandler.call_args.args[0]
        assert not handler(0)  # Ctrl-C is Python's own.
        closing = threading.Thread(target=lambda: events.append(handler(2) and "ended"))
        closing.start()
        wait_for(stop.is_set, 5)
        time.sleep(0.2)
        events.append("finished")
    closing.join()
    assert events == ["finished", "ended"]


def test_a_worker_on_windows_waits_for_its_parents_handle(windows):
    windows.OpenProcess.return_value = 77
    system.wait_for_end_of_parent(os.getppid())
    assert windows.OpenProcess.call_args.args[2] == os.getppid()
    assert windows.WaitForSingleObject.call_args.args[0].value == 77


def test_the_window_uses_real_pixels_before_it_opens(windows, monkeypatch):
    def opening(_):
        raise SystemExit(windows.SetProcessDpiAwareness.call_count)

    monkeypatch.setattr(window_process, "_Window", opening)
    monkeypatch.setattr(cv2, "setNumThreads", Mock())
    monkeypatch.setattr(sys, "argv", ["", "title"])
    with pytest.raises(SystemExit, match="1"):
        window_process.main()


@pytest.mark.usefixtures("windows")
def test_hardware_transforms_are_off_unless_the_user_wants_them(monkeypatch):
    name = "OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS"
    for given, wanted in ({}, "0"), ({name: "1"}, "1"):
        monkeypatch.setattr(system, "os", SimpleNamespace(environ=given))
        system.prepare_for_opencv()
        assert given == {name: wanted}


@pytest.mark.usefixtures("macos")
def test_a_minimised_window_on_macos_is_not_closed(monkeypatch):
    cocoa = Mock(waitKeyEx=lambda _: -1, getWindowProperty=Mock(side_effect=[1, 0, 1]))
    cocoa.configure_mock(WINDOW_NORMAL=0, WINDOW_KEEPRATIO=0, WINDOW_GUI_NORMAL=0)
    monkeypatch.setattr(window_process, "cv2", cocoa)
    shown = window_process._Window("title")
    assert [shown.is_open() for _ in range(3)] == [True] * 3


@pytest.mark.usefixtures("macos")
def test_only_the_warning_of_duplicate_classes_is_held_back(capfd):
    with system.without_duplicate_class_warning():
        os.write(2, b"objc[7]: Class AVFFrameReceiver is implemented in both a and b.\nother\n")
    os.write(2, b"later\n")
    assert capfd.readouterr().err == "other\nlater\n"


@pytest.fixture
def redirected(desktop, monkeypatch):
    """A window whose Python is started by another process. Gives a way to get its own number."""
    script = Path("python").absolute()
    script.write_text(f'#!/bin/sh\nexec 3<&0\n"{sys.executable}" "$@" <&3 &\necho $! >pid\nwait\n')
    script.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(script))
    return lambda: int(Path("pid").read_text())


@posix
def test_a_window_behind_a_redirector_has_ended_when_it_is_left(redirected):
    with window.Window("livecam") as shown:
        assert shown.opened()
        shown.show(np.zeros((480, 640, 3), np.uint8))
    with pytest.raises(ProcessLookupError):
        os.kill(redirected(), 0)


@posix
def test_a_window_that_is_held_up_holds_no_frame_up_and_then_shows_the_newest(redirected, desktop):
    with window.Window("livecam") as shown:
        assert shown.opened()
        os.kill(redirected(), signal.SIGSTOP)
        shown._taken.wait = waits = Mock(wraps=shown._taken.wait)
        for level in range(101):
            shown.show(np.full((480, 640, 3), level, np.uint8))
        os.kill(redirected(), signal.SIGCONT)
        wait_for(lambda: np.median(desktop.picture()) == 100)
    assert waits.call_count <= 2


@posix
@pytest.mark.parametrize("version", [(3, 12, 0), (3, 15, 0)])
def test_another_python_looks_for_a_suitable_one_before_anything_is_installed(version, monkeypatch):
    monkeypatch.setattr(start, "HOME", Path("venv"))
    monkeypatch.setattr(start, "PYTHON", Path("venv/python"))
    monkeypatch.setattr(start, "sys", Mock(argv=["", "demo"], version_info=version, exit=sys.exit))
    monkeypatch.setenv("PATH", os.getcwd())
    with pytest.raises(SystemExit, match=r"needs Python .*3\.13"):
        start.main()
    assert not Path("venv").exists()
    Path("python3.13").symlink_to(sys.executable)
    assert start.suitable_python() == ["python3.13"]


def test_the_checkout_has_real_samples_and_no_link():
    root = Path(__file__).parents[2]
    own = {path.name: path.read_bytes() for path in (root / "samples").iterdir()}
    assert own == {path.name: path.read_bytes() for path in SAMPLES.iterdir()}
    files = subprocess.run(["git", "ls-files", "-s"], cwd=root, capture_output=True, text=True)
    assert "\n120000" not in files.stdout
