"""A real window on a real X server, with real key presses."""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam.imaging.canvas import notice_image
from livecam.options import COLORS
from livecam.overlay.panel import Panel, Slider, slider_tracks
from livecam.player.window import Window
from tests.sources.servers import mjpeg_camera
from tests.support import (
    SAMPLES,
    cli,
    decoded,
    frame_times,
    log_lines,
    number_on,
    numbered,
    numbered_clip,
    probe,
    refusal,
    running,
    sample,
    squared_error,
    wait_for,
)

OFF = ("--detector", "off", "--style", "plain")


def colours(image):
    return len(np.unique(image.reshape(-1, 3), axis=0))


def test_a_picture_stays_and_keys_change_it(desktop):
    def shows(condition):
        return wait_for(lambda: condition(desktop.picture()))

    with running(SAMPLES / "fendt.jpg", *OFF, "--no-hud", "-o", "saved.png") as child:
        shows(lambda image: image.shape == (540, 960, 3) and colours(image) == 7)
        assert np.array_equal(desktop.picture(), cv2.imread("saved.png"))
        desktop.press("plus", "plus")
        shows(lambda image: colours(image) == 9)
        desktop.press("minus")
        shows(lambda image: colours(image) == 8)
        sharp = squared_error(desktop.picture(), sample("fendt"))
        desktop.press("p")
        shows(lambda image: squared_error(image, sample("fendt")) > 1.2 * sharp)
        softer = desktop.picture()
        desktop.press("bracketleft")
        shows(lambda image: not np.array_equal(image, softer))
        desktop.press("p", "h")
        shows(lambda image: colours(image) > 100)
        desktop.press("h", "v")
        shows(lambda image: image.shape[1] > 3 * image.shape[0] and image.shape[1] <= 1280)
        desktop.press("v", "m")
        shows(lambda image: np.array_equal(image[:200], sample("fendt")[:200, ::-1]))
        desktop.press("s", "s", "Escape")
        assert child.wait(30) == 0
    assert [cv2.imread(str(path)).shape for path in Path().glob("livecam-*.png")] == [
        (540, 960, 3)
    ] * 2


def test_a_file_plays_at_its_own_speed_to_its_end(desktop):
    with running(numbered_clip(frames=75), *OFF, "--log", "log") as child:
        wait_for(lambda: log_lines("log"))
        began = time.monotonic()
        assert child.wait(60) == 0
    assert time.monotonic() - began > 2.5
    assert len(log_lines("log")) == 75


def test_pause_and_arrows_and_a_recording_that_follows_them(desktop):
    def shown():
        return number_on(desktop.picture()[30:-30])

    with running(numbered_clip(frames=250, rate=5), *OFF, "-o", "a.mp4", "--log", "log") as child:
        wait_for(lambda: log_lines("log"))
        desktop.press("space")
        time.sleep(0.6)
        held = shown()
        time.sleep(0.6)
        assert shown() == held == log_lines("log")[-1]["frame"]
        desktop.press("Right")
        wait_for(lambda: shown() == held + 25)
        desktop.press("Left")
        wait_for(lambda: shown() == held)
        desktop.press("space")
        wait_for(lambda: shown() > held + 2)
        desktop.press("q")
        assert child.wait(30) == 0
    assert frame_times("a.mp4") == pytest.approx(np.arange(len(log_lines("log"))) / 5, abs=1e-3)


def test_arrows_change_the_picture_of_a_folder(desktop):
    for number in (1, 2, 10):
        cv2.imwrite(f"{number}.png", numbered(number))
    with running(".", *OFF, "--no-hud", "--fps", 0.01) as child:
        wait_for(lambda: number_on(desktop.picture()) == 1)
        for key, expected in (("Right", 2), ("Right", 10), ("Right", 10), ("Left", 2)):
            desktop.press(key)
            wait_for(lambda expected=expected: number_on(desktop.picture()) == expected)
        assert child.poll() is None


def test_closing_the_window_ends_the_run_and_the_clip(desktop):
    with (
        mjpeg_camera() as server,
        running(server.url, *OFF, "-o", "a.mp4", "--log", "log") as child,
    ):
        wait_for(lambda: len(log_lines("log")) > 10)
        desktop.click_close()
        assert child.wait(30) == 0
    assert int(probe("a.mp4")["nb_frames"]) == len(log_lines("log"))


def test_recordings_by_key_show_a_mark_and_get_fresh_names(desktop):
    def marked():
        blue, green, red = desktop.picture()[:50, -150:].transpose(2, 0, 1)
        return ((red > 200) & (green < 90) & (blue < 90)).any()

    with mjpeg_camera() as server, running(server.url, *OFF, "--log", "log") as child:
        wait_for(lambda: log_lines("log"))
        for _ in range(2):
            desktop.press("r")
            wait_for(marked)
            time.sleep(0.4)
            desktop.press("r")
            wait_for(lambda: not marked())
        desktop.press("q")
        assert child.wait(30) == 0
    assert [len(decoded(path)) > 1 for path in Path().glob("livecam-*.mp4")] == [True, True]


def test_the_window_says_reconnecting_and_still_takes_keys(desktop):
    with mjpeg_camera() as server, running(server.url, *OFF, "--no-hud", "--log", "log") as child:
        wait_for(lambda: len(log_lines("log")) > 50)
        wait_for(lambda: np.ptp(desktop.picture(), axis=0).max() < 20)  # Stripes, and no text.
        server.state = "down"
        wait_for(lambda: np.ptp(desktop.picture(), axis=0).max() > 100)
        desktop.press("q")
        assert child.wait(30) == 0


def test_a_large_portrait_picture_fits_the_screen(desktop):
    cv2.imwrite("tall.jpg", cv2.resize(sample(), (2160, 3840)))
    with running("tall.jpg", *OFF):
        wait_for(lambda: desktop.picture().shape == (720, 405, 3))


@pytest.mark.parametrize("first", ["import av", "import cv2"])
def test_a_host_program_gets_a_window_whatever_it_loaded_and_from_any_thread(desktop, first):
    script = f"""{first}
import threading, numpy
from livecam.player.window import Window
def work():
    with Window("livecam") as window:
        assert window.opened()
        window.show(numpy.full((300, 400, 3), 77, numpy.uint8))
        assert window.key(60) == "x"
    print("done", file=__import__("sys").stderr)
threading.Thread(target=work).start()
"""
    with running(script, command=[sys.executable, "-c"]) as child:
        wait_for(lambda: (desktop.picture() == 77).all())
        desktop.press("x")
        assert "done" in child.communicate(timeout=30)[1]


def test_a_host_program_can_use_its_own_window_after_reading_a_video(desktop):
    script = f"""import livecam
frame = next(livecam.open_source("{numbered_clip()}"))
import cv2
cv2.imshow("host", frame.image); cv2.waitKey(50)"""
    with running(script, command=[sys.executable, "-c"]) as child:
        assert child.wait(60) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("display", [None, ":987"])
def test_without_a_display_it_goes_on_or_explains(display, monkeypatch):
    if display:
        monkeypatch.setenv("DISPLAY", display)
    assert "no display" in cli(numbered_clip(), *OFF, "-o", "a.mp4").stderr
    assert len(decoded("a.mp4")) == 50
    with mjpeg_camera() as server:
        assert "no display" in refusal(server.url, *OFF)


@pytest.mark.usefixtures("desktop")
def test_a_window_that_fails_says_why(monkeypatch):
    Path("broken").mkdir()
    Path("broken/screeninfo.py").write_text("raise RuntimeError('the driver is on fire')")
    monkeypatch.syspath_prepend("broken")
    with Window("title") as window:
        assert not window.opened()
        assert "RuntimeError: the driver is on fire" in window.failure()
        assert "display" not in window.failure()


def test_the_panel_has_sliders_and_keys_change_the_style_and_the_method(desktop):
    def left_part():
        return desktop.picture()[:440, :600]

    with running(SAMPLES / "fendt.jpg", "--detector", "off", "--no-hud") as child:
        wait_for(lambda: colours(desktop.picture()) == 7)
        seen = [left_part()]
        for key in "y", "n":
            desktop.press(key)
            wait_for(lambda: not np.array_equal(left_part(), seen[-1]))
            seen.append(left_part())
        assert np.array_equal(
            seen[1], livecam.Quantizer().quantize(sample("fendt")).image[:440, :600]
        )
        desktop.press("w")
        wait_for(lambda: colours(desktop.picture()[:, 620:]) > 100)
        sliders = Slider("", COLORS, 7), Slider("", COLORS, 7)
        (left, top, right, bottom), _ = slider_tracks(
            Panel(sliders, "", None, False, ""), (960, 540)
        )
        desktop.drag((right - 20, (top + bottom) // 2), (left - 30, top))
        wait_for(lambda: colours(left_part()) == 2)
        desktop.press("q")
        assert child.wait(30) == 0


def test_a_first_use_says_in_the_window_that_it_compiles(desktop, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("cache").resolve()))
    notice = notice_image("Compiling for this processor (a few seconds, once)", (640, 360))
    with running(SAMPLES / "fendt.jpg", *OFF):
        wait_for(lambda: np.array_equal(desktop.picture(), notice))
