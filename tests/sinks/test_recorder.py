import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import (
    PLAIN,
    UNTOUCHED,
    cli,
    decoded,
    encode,
    ffmpeg,
    frame_times,
    number_on,
    numbered_clip,
    probe,
    program,
    sample,
)

FLASH = "color=black:s=64x48:r=25:d=4,drawbox=c=white:t=fill:enable='gte(t,2.5)'"
BEEP = "aevalsrc='sin(2*PI*440*t)*gte(t,2.52)':d=4"


def flash_and_beep(path):
    """When the picture turns white, and when the tone starts."""
    flash = frame_times(path)[(decoded(path).mean(axis=(1, 2, 3)) > 128).argmax()]
    raw = ffmpeg(f"-copyts -i {path} -af aresample=8000:async=1:first_pts=0 -ac 1 -f f32le -")
    return flash, (np.abs(np.frombuffer(raw, np.float32)) > 0.3).argmax() / 8000


def test_the_clip_is_indexed_h264_with_every_frame_in_order():
    cli(numbered_clip(), *UNTOUCHED, "-o", "out.mp4")
    video = probe("out.mp4")
    assert (video["codec_name"], video["pix_fmt"], video["nb_frames"]) == ("h264", "yuv420p", "50")
    assert [number_on(image) for image in decoded("out.mp4")] == list(range(50))


def test_a_browser_plays_it_to_the_end_with_sound():
    ffmpeg(f'-f lavfi -i "{FLASH}" -f lavfi -i "{BEEP}" -c:a pcm_s16le in.mov')
    cli("in.mov", *PLAIN, "-o", "out.mp4")
    Path("page.html").write_text(
        """<video src="out.mp4" autoplay muted onloadedmetadata="this.playbackRate = 4"
        onerror="console.log('RESULT failed')" onended="console.log('RESULT', this.videoWidth,
        Math.round(this.duration), this.webkitAudioDecodedByteCount > 0)"></video>"""
    )
    flags = "--headless --disable-gpu --disable-background-networking --disable-component-update"
    flags += " --no-first-run --disable-sync --disable-quic"
    flags += " --enable-logging=stderr --remote-debugging-port=0"
    flags += f" --user-data-dir={Path.cwd() / 'profile'}" + " --no-sandbox" * (os.geteuid() == 0)
    command = [
        "timeout",
        "60",
        program("chromium"),
        *flags.split(),
        Path("page.html").resolve().as_uri(),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        result = next((line for line in browser.stderr if "RESULT" in line), "")
        browser.terminate()
    assert "RESULT 64 4 true" in result


@pytest.mark.parametrize(
    "options",
    [
        "-r 30000/1001",
        "-vf settb=1/1000,setpts='(N*N/400+N/50)/TB' -vsync passthrough -enc_time_base 1/1000",
    ],
)
def test_timestamps_are_carried_from_end_to_end(options):
    cli(numbered_clip(options=options), *PLAIN, "-o", "out.mp4")
    assert frame_times("out.mp4") == pytest.approx(frame_times("numbered.mp4"), abs=1e-4)


@pytest.mark.parametrize("start", [0, 1.6])
@pytest.mark.parametrize(
    ("name", "sound"),
    [
        ("a.mp4", "aac"),
        ("a.ts", "aac"),
        ("a.mkv", "libmp3lame"),
        ("a.mkv", "libmp3lame -ar 11025"),
        ("a.mkv", "ac3 -ac 6"),
        ("a.mkv", "libopus"),
        ("a.mov", "pcm_s16le"),
        ("a.mov", "pcm_mulaw -ar 8000"),
    ],
)
def test_sound_is_kept_and_in_step(name, sound, start):
    ffmpeg(f'-f lavfi -i "{FLASH}" -f lavfi -i "{BEEP}" -c:v libx264 -g 25 -c:a {sound} {name}')
    cli(name, *UNTOUCHED, "--start", start, "-o", "out.mp4")
    (flash, beep), (source_flash, source_beep) = flash_and_beep("out.mp4"), flash_and_beep(name)
    assert flash == pytest.approx(2.52 - start, abs=0.002)
    assert beep - flash == pytest.approx(source_beep - source_flash, abs=0.03)
    assert probe("out.mp4", "a")["codec_name"] in ("aac", "mp3")
    assert float(probe("out.mp4", "a")["duration"]) == pytest.approx(4 - start, abs=0.1)


def test_sound_that_starts_late_stays_late():
    ffmpeg(
        f'-f lavfi -i "{FLASH}" -itsoffset 2.52 -f lavfi -i sine=d=1,volume=7 -c:a pcm_s16le a.mkv'
    )
    ffmpeg("-copyts -i a.mkv -c:v copy -c:a aac b.mkv")
    for name in ("a.mkv", "b.mkv"):
        cli(name, *UNTOUCHED, "-o", "out.mp4", "--force")
        assert flash_and_beep("out.mp4") == pytest.approx((2.52, 2.52), abs=0.03)


def test_aac_is_copied_untouched_and_location_tags_are_not():
    ffmpeg(
        "-f lavfi -i testsrc=d=1 -f lavfi -i sine=d=1 -metadata location=+48.8577+002.2950/ a.mp4"
    )
    cli("a.mp4", *PLAIN, "-o", "out.mp4")
    assert ffmpeg("-i out.mp4 -vn -c copy -f adts -") == ffmpeg("-i a.mp4 -vn -c copy -f adts -")
    assert b"48.8577" in ffmpeg("-i a.mp4 -f ffmetadata -")
    assert b"48.8577" not in ffmpeg("-i out.mp4 -f ffmetadata -")


def test_flat_colours_read_back_true():
    colors = np.array(
        [(43, 124, 54), (20, 20, 220), (200, 80, 10), (0, 230, 250), (128, 128, 128)], np.uint8
    )
    cv2.imwrite("patches.png", np.broadcast_to(colors.repeat(32, axis=0), (32, 160, 3)))
    cli("patches.png", *UNTOUCHED, "-o", "out.mp4")
    assert np.abs(decoded("out.mp4")[0, 16, 16::32].astype(int) - colors).max() <= 3
    assert probe("out.mp4")["color_space"] == "bt709"


def test_odd_sizes_are_padded():
    ffmpeg("-f lavfi -i testsrc=s=65x49:d=0.2 -c:v ffv1 odd.mkv")
    cli("odd.mkv", *PLAIN, "-o", "out.mp4")
    assert decoded("out.mp4").shape == (5, 50, 66, 3)


def test_a_source_that_changes_size_is_fitted_to_the_first():
    parts = [
        ffmpeg(f"-f lavfi -i color=white:s={size}:d=1 -c:v libx264 -f mpegts -")
        for size in ("128x64", "32x32")
    ]
    Path("changing.ts").write_bytes(b"".join(parts))
    cli("changing.ts", "--no-window", "--no-hud", "--pca", 3, "-o", "out.mp4")
    frames = decoded("out.mp4")
    assert frames.shape == (50, 64, 128, 3)
    assert (frames[-1, 32, 8::16, 0] > 128).tolist() == [False] * 2 + [True] * 4 + [False] * 2


def test_output_size_and_crf_control_the_clip():
    encode([np.roll(sample(), 5 * step, axis=1) for step in range(10)], "in.mp4")
    cli("in.mp4", *PLAIN, "-o", "fine.mp4", "--output-size", 480, "--crf", 12)
    cli("in.mp4", *PLAIN, "-o", "rough.mp4", "--output-size", 480, "--crf", 40)
    cli("in.mp4", *PLAIN, "-o", "square.mp4", "--output-size", "300x300")
    assert decoded("fine.mp4").shape[1:3] == (270, 480)
    assert decoded("square.mp4").shape[1:3] == (300, 300)
    assert Path("fine.mp4").stat().st_size > 4 * Path("rough.mp4").stat().st_size
