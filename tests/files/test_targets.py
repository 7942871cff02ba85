import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.sources.servers import mjpeg_camera
from tests.support import (
    PLAIN,
    cli,
    decoded,
    encode,
    ffmpeg,
    frame_times,
    log_lines,
    numbered,
    numbered_clip,
    probe,
    refusal,
    running,
    wait_for,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def files():
    return sorted(path.name for path in Path().iterdir())


def disk_of(size):
    """Writes past `size` fail, as on a full disk."""
    import resource

    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def noise_clip():
    random = np.random.default_rng(0)
    return encode(random.integers(0, 256, (200, 96, 128, 3), np.uint8), "noise.mp4")


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_a_complete_indexed_clip(name):
    with (
        mjpeg_camera() as server,
        running(server.url, *PLAIN, "-o", "a.mp4", "--log", "log") as child,
    ):
        wait_for(lambda: len(log_lines("log")) > 15)
        child.send_signal(getattr(signal, name))
        assert child.wait(30) == 130
    video = probe("a.mp4")
    assert int(video["nb_frames"]) == int(video["nb_read_frames"]) == len(log_lines("log"))


def test_a_kill_loses_less_than_two_seconds():
    with (
        mjpeg_camera() as server,
        running(server.url, *PLAIN, "-o", "a.mp4", "--log", "log") as child,
    ):
        wait_for(lambda: len(log_lines("log")) > 60)
        child.kill()
        child.wait()
    times = [line["time"] for line in log_lines("log")]
    assert frame_times("a.mp4")[-1] > times[-1] - times[0] - 2


@posix
def test_a_full_disk_gives_one_line_and_keeps_what_was_written():
    cli(noise_clip(), *PLAIN, "-o", "whole.mp4")
    line = refusal(
        "noise.mp4", *PLAIN, "-o", "a.mp4", **disk_of(Path("whole.mp4").stat().st_size // 2)
    )
    assert line == "livecam: cannot write a.mp4: File too large; what was written is in a.mp4"
    assert len(decoded("a.mp4")) > 70


@posix
def test_a_failed_run_leaves_the_old_output_intact():
    Path("a.mp4").write_text("the old clip")
    line = refusal(noise_clip(), *PLAIN, "-o", "a.mp4", "--force", **disk_of(300_000))
    assert Path("a.mp4").read_text() == "the old clip"
    assert line.endswith("a.partial.mp4")
    assert len(decoded("a.partial.mp4")) > 10


@pytest.mark.parametrize("option", ["-o", "--log"])
def test_an_existing_file_is_replaced_only_with_force(option):
    Path("a.mp4").write_text("old")
    assert "add --force" in refusal(numbered_clip(), *PLAIN, option, "a.mp4")
    assert Path("a.mp4").read_text() == "old"
    cli("numbered.mp4", *PLAIN, option, "a.mp4", "--force")
    assert len(decoded("a.mp4") if option == "-o" else log_lines("a.mp4")) == 50
    assert files() == ["a.mp4", "numbered.mp4"]


@posix
@pytest.mark.parametrize("option", ["-o", "--log"])
@pytest.mark.parametrize(
    "spelling", ["numbered.mp4", "sub/../numbered.mp4", "soft.mp4", "hard.mp4"]
)
def test_an_input_is_never_overwritten(option, spelling):
    content = numbered_clip().read_bytes()
    os.mkdir("sub")
    os.symlink("numbered.mp4", "soft.mp4")
    os.link("numbered.mp4", "hard.mp4")
    assert "is an input" in refusal("numbered.mp4", *PLAIN, option, spelling, "--force")
    assert Path("numbered.mp4").read_bytes() == content


@pytest.mark.parametrize("command", [("run", "photos", *PLAIN), ("identify", "photos")])
def test_a_folder_is_not_saved_over_itself(command):
    os.mkdir("photos")
    cv2.imwrite("photos/a.png", numbered(1))
    assert "is an input" in refusal(*command, "-o", "photos", "--force")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("-o", "missing/a.mp4"), 1, "its folder does not exist"),
        (("-o", "numbered.mp4/a.mp4"), 1, "Not a directory"),
        (("-o", "a.gif"), 2, "use .mp4"),
        (("-o", "a.mp4", "--log", "./a.mp4"), 2, "both name"),
        (("-o", "a.mp4", "--start", "99"), 1, "ends before 99 s"),
    ],
)
def test_a_run_that_cannot_work_leaves_nothing_behind(options, status, cause):
    assert cause in refusal(numbered_clip(), *PLAIN, "--log", "log", *options, status=status)
    assert files() == ["numbered.mp4"]


def test_a_folder_is_saved_as_a_folder_and_no_picture_replaces_another():
    os.mkdir("photos")
    for name in ("a.jpg", "a.png", "b.bmp"):
        cv2.imwrite(f"photos/{name}", numbered(1))
    Path("photos/bad.jpg").write_text("no picture")
    assert "bad.jpg" in cli("photos", *PLAIN, "-o", "out", status=1).stderr
    assert sorted(os.listdir("out")) == ["a-2.png", "a.png", "b.png"]


@pytest.mark.parametrize("sound", ["aac", "mp2"])
@pytest.mark.parametrize("hours", [7, 30])
def test_a_long_gap_keeps_the_timing_of_picture_and_sound(hours, sound):
    gap = hours * 3600
    later = f"'PTS+gte(T,2)*{gap}/TB'"
    inputs = f"-i {numbered_clip(frames=100)} -f lavfi -i sine=d=4:r=48000"
    ffmpeg(f"{inputs} -vf setpts={shlex.quote(later)} -vsync passthrough -an picture.mkv")
    ffmpeg(f"{inputs} -af asetpts={shlex.quote(later)} -vn -c:a {sound} sound.mka")
    merge = "-dts_delta_threshold 1e9 -dts_error_threshold 1e9 -copyts"
    ffmpeg(f"{merge} -i picture.mkv -i sound.mka -c copy gap.mkv")
    cli("gap.mkv", *PLAIN, "-o", "a.mp4")
    assert frame_times("a.mp4")[-50:] == pytest.approx(gap + np.arange(50, 100) / 25, abs=0.03)
    listing = ["ffprobe", "-v", "error", "-select_streams", "a", "-of", "csv=p=0", "a.mp4"]
    stamps = subprocess.check_output([*listing, "-show_entries", "packet=pts_time"], text=True)
    times = [float(line.split(",")[0]) for line in stamps.split()]
    assert times[-1] == pytest.approx(gap + 4, abs=0.1)
    assert times[-80] == pytest.approx(gap + 4 - 80 * 1024 / 48000, abs=0.1)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_gif_that_was_interrupted_never_has_its_final_name(name):
    ffmpeg("-f lavfi -i testsrc2=d=40:s=640x360 -preset ultrafast long.mp4")
    with running("quantize", "long.mp4", "-o", "a.gif") as child:
        wait_for(lambda: any(path.stat().st_size for path in Path().glob("*.gif")))
        child.send_signal(getattr(signal, name))
        child.wait(30)
    left = [file for file in files() if name == "SIGINT" or not file.startswith(".")]
    assert left == ["long.mp4"]
