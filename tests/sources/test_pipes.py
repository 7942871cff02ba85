import os
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from pytest import approx

import livecam
from tests.support import (
    PLAIN,
    cli,
    decoded,
    ffmpeg,
    log_lines,
    number_on,
    numbered_clip,
    probe,
    program,
    refusal,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs `cat` and named pipes")


def piped(path):
    return subprocess.Popen(["cat", path], stdout=subprocess.PIPE)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", ""),
        ("a.mkv", ""),
        ("a.h264", ""),
        ("a.mjpeg", "-pix_fmt yuvj420p"),
        ("a.y4m", ""),
        ("a.mp4", "-movflags faststart"),
    ],
)
def test_standard_input_loses_no_frame(name, options):
    with piped(numbered_clip(name, 80, options)) as writer:
        cli("-", *PLAIN, "--log", "log", stdin=writer.stdout)
    assert [line["time"] for line in log_lines("log")] == approx([n / 25 for n in range(80)])


def test_a_named_pipe_waits_for_a_slow_reader_however_long_the_video():
    content = numbered_clip("a.ts", 700).read_bytes()
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(content,), daemon=True).start()
    with livecam.open_source("pipe", start=2) as source:
        time.sleep(0.3)
        assert [number_on(frame.image) for frame in source] == [n % 256 for n in range(50, 700)]
        with pytest.raises(livecam.UsageError, match="cannot seek"):
            source.seek(0)


@pytest.mark.parametrize("format", ["mpegts", "h264"])
def test_a_pipe_that_is_written_in_real_time_is_live_and_ends_with_its_writer(format):
    os.mkfifo("pipe")
    command = (
        f"-v error -re -i {numbered_clip(frames=150, options='-g 10')} -c copy -f {format} -y pipe"
    )
    with (
        subprocess.Popen([program("ffmpeg"), *shlex.split(command)]),
        livecam.open_source("pipe") as source,
    ):
        numbers = [number_on(frame.image) for frame in source]
    assert numbers[0] >= 10
    assert numbers[-1] == 149
    assert source.reader.live


def test_piped_sound_is_kept():
    ffmpeg(f"-i {numbered_clip()} -f lavfi -i sine=d=2 -c:v copy a.ts")
    with piped("a.ts") as writer:
        cli("-", *PLAIN, "-o", "out.mp4", stdin=writer.stdout)
    assert len(decoded("out.mp4")) == 50
    assert float(probe("out.mp4", "a")["duration"]) == approx(2, abs=0.15)


def test_an_mp4_with_its_index_at_the_end_can_be_redirected_but_not_piped():
    ffmpeg("-f lavfi -i testsrc2=d=2:s=640x360 -preset ultrafast a.mp4")
    with open("a.mp4", "rb") as file:
        cli("-", *PLAIN, "--log", "log", stdin=file)
    assert len(log_lines("log")) == 50
    with piped("a.mp4") as writer:
        assert "name the file" in refusal("-", *PLAIN, stdin=writer.stdout)
    with open("a.mp4", "rb") as file:
        assert "is an input" in refusal("-", *PLAIN, "-o", "a.mp4", "--force", stdin=file)
