import subprocess
import threading
import time
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import livecam
from livecam import SourceError
from livecam.sources import containers
from livecam.sources.stream import open_stream
from livecam.urls import Url
from tests.sources.servers import PASSWORD, file_server, mjpeg_camera, rtsp_camera, transport_stream
from tests.support import (
    PLAIN,
    cli,
    ffmpeg,
    frame_times,
    log_lines,
    number_on,
    numbered_clip,
    probe,
    program,
    refusal,
    running,
    wait_for,
)


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted():
    with mjpeg_camera() as server, livecam.open_source(server.url) as source:
        first = next(source)
        wait_for(lambda: source.dropped >= 12)
        frame = next(source)
    assert number_on(frame.image) - number_on(first.image) == frame.index > 12
    # MJPEG has no timestamps: its 15 frames a second must not be taken for 25.
    assert (frame.time - first.time) / frame.index > 1 / 20


@pytest.mark.parametrize("trouble", ["stalled", "down"])
def test_a_stream_comes_back_by_itself(trouble, monkeypatch, caplog):
    monkeypatch.setattr(containers, "TIMEOUT_SECONDS", 1.0)
    with mjpeg_camera() as server, livecam.open_source(server.url) as source:
        before = next(source)
        server.state = trouble
        wait_for(lambda: source.reconnecting)
        server.state = "up"
        wait_for(lambda: not source.reconnecting)
        after = list(islice(source, 3))[-1]
    assert after.time > before.time + 0.25
    assert "reconnecting" in caplog.text
    assert PASSWORD not in caplog.text


def test_an_rtsp_recording_goes_on_through_a_restart_with_its_sound():
    with rtsp_camera() as port:
        pass
    url = f"rtsp://127.0.0.1:{port}/yard"
    with ExitStack() as stack:
        with rtsp_camera(port):
            child = stack.enter_context(running(url, *PLAIN, "-o", "a.mp4", "--log", "log"))
            wait_for(lambda: len(log_lines("log")) > 20)
        time.sleep(1)
        count = len(log_lines("log"))
        with rtsp_camera(port):
            wait_for(lambda: len(log_lines("log")) > count + 20)
            child.terminate()
            messages = child.communicate(timeout=30)[1]
    assert "reconnecting" in messages
    times, logged = frame_times("a.mp4"), [line["time"] for line in log_lines("log")]
    assert times == pytest.approx(np.subtract(logged, logged[0]), abs=1e-3)
    assert np.diff(times).max() > 1
    assert float(probe("a.mp4", "a")["duration"]) == pytest.approx(times[-1], abs=0.7)


def test_live_hls_is_played_at_its_own_pace_and_not_in_bursts():
    clip = numbered_clip(frames=250, options="-g 25 -sc_threshold 0")
    command = f"-v error -re -stream_loop 9 -i {clip} -c copy -f hls -hls_time 1 live.m3u8"
    with (
        subprocess.Popen([program("ffmpeg"), *command.split()]) as encoder,
        file_server(Path.cwd()) as url,
    ):
        try:
            wait_for(Path("live2.ts").exists)
            with livecam.open_source(f"{url}/live.m3u8") as source:
                numbers = [number_on(frame.image) for frame in islice(source, 75)]
        finally:
            encoder.kill()
    assert source.reader.live
    assert np.median(np.diff(numbers)) == 1


def test_the_last_segments_of_a_dead_hls_camera_are_played_once(monkeypatch):
    monkeypatch.setattr(containers, "TIMEOUT_SECONDS", 1.0)
    clip = numbered_clip(frames=100, options="-g 25 -sc_threshold 0")
    hls = "-c copy -f hls -hls_time 1 -hls_flags omit_endlist"
    ffmpeg(f"-i {clip} {hls} later.m3u8")
    playlist = Path("later.m3u8").read_text()
    Path("live.m3u8").write_text(playlist[: playlist.index("later1.ts") + 10])
    numbers = []
    with file_server(Path.cwd()) as url, livecam.open_source(f"{url}/live.m3u8") as source:
        threading.Timer(9, Path("live.m3u8").write_text, [playlist]).start()
        for frame in source:
            numbers.append(number_on(frame.image))
            if numbers[-1] > 80:
                break
    assert numbers == sorted(set(numbers))


def test_sound_alone_does_not_keep_a_stream_alive(monkeypatch, caplog):
    monkeypatch.setattr(containers, "TIMEOUT_SECONDS", 1.0)
    ffmpeg(f"-i {numbered_clip()} -f lavfi -i sine=d=60 -c:v copy -b:a 64k a.ts")
    with transport_stream(Path("a.ts"), 60) as url, livecam.open_source(url):
        wait_for(lambda: "no picture in time; reconnecting" in caplog.text, 30)


def test_one_timeout_is_enough_to_lose_a_stream(monkeypatch):
    monkeypatch.setattr(containers, "TIMEOUT_SECONDS", 2.0)
    with (
        transport_stream(numbered_clip("a.ts", 75), 3) as url,
        livecam.open_source(url) as source,
    ):
        arrivals = []
        while not source.reconnecting:
            arrivals += [next(source).arrived] if source.wait(0.05) else []
    # The frames that FFmpeg gives up at its first timeout would come after a pause.
    assert np.diff(arrivals).max() < 1.9


def test_frames_keep_their_spacing_when_the_clock_jumps_back():
    parts = [numbered_clip(f"{n}.ts", 50, f"-bf 0 -output_ts_offset {n}") for n in (0, 0.5)]
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with transport_stream(Path("a.ts"), 4) as url:
        reader = open_stream(Url.parse(url))
        with closing(reader.frames(0)) as frames:
            times = [frame.time for frame in islice(frames, 90)]
    assert np.diff(times) == pytest.approx(0.04, abs=1e-3)


def test_rtsp_that_states_a_length_is_live_and_is_played_once():
    clip = numbered_clip(frames=75, options="-bf 0")
    with (
        rtsp_camera(recording=str(clip)) as port,
        livecam.open_source(f"rtsp://127.0.0.1:{port}/yard") as source,
    ):
        numbers = [number_on(frame.image) for frame in islice(source, 100)]
    assert source.reader.live
    assert numbers == sorted(numbers)
    assert numbers[-1] > 70


def test_a_password_reaches_no_message_and_no_file():
    with mjpeg_camera() as server:
        done = cli(server.url, *PLAIN, "--duration", 0.5, "-o", "a.mp4", "--log", "log")
        wrong = server.url.replace("farmer", "guest")
        messages = [
            done.stderr,
            refusal(f"{wrong}?token={PASSWORD}", *PLAIN),
            refusal("run", "a.mp4", server.url, status=2),
            refusal("identify", server.url),
            cli("identify", server.url, "--json", status=1).stdout,
        ]
        with pytest.raises(SourceError, match="401") as caught:
            livecam.open_source(wrong)
    assert caught.value.__cause__ is None
    assert caught.value.__context__ is None
    assert PASSWORD not in "".join([*messages, str(caught.value)])
    assert PASSWORD.encode() not in Path("a.mp4").read_bytes() + Path("log").read_bytes()
