import re
import time
from pathlib import Path

import numpy as np
import pytest

import livecam
from livecam import SourceError
from livecam.sources import decoding
from tests.support import decoded, encode, ffmpeg, number_on, numbered_clip, sample


def read(path, **options):
    with livecam.open_source(path, **options) as source:
        return list(source)


def numbers(path, **options):
    return [number_on(frame.image) for frame in read(path, **options)]


def test_a_slow_consumer_gets_every_frame():
    with livecam.open_source(numbered_clip(frames=20)) as source:
        seen = [(time.sleep(0.02), number_on(frame.image))[1] for frame in source]
    assert seen == list(range(20))


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_rotation_is_applied_as_a_player_does(turn):
    encode([sample()[::6, ::6]], "flat.mp4")
    ffmpeg(f"-i flat.mp4 -c copy -metadata:s:v rotate={turn} turned.mp4")
    (frame,) = read("turned.mp4")
    assert np.array_equal(frame.image, np.rot90(read("flat.mp4")[0].image, turn // 90))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_mirroring_display_matrix_is_applied(axis):
    content = bytearray(encode([sample()[::6, ::6]], "flat.mp4").read_bytes())
    matrix = content.index(b"tkhd") + 44
    entry = matrix + (0 if axis else 16)
    content[entry : entry + 4] = (-65536).to_bytes(4, signed=True)
    Path("mirrored.mp4").write_bytes(content)
    assert np.array_equal(read("mirrored.mp4")[0].image, np.flip(read("flat.mp4")[0].image, axis))


def test_anamorphic_pixels_become_square():
    assert read(numbered_clip(options="-vf setsar=3/2"))[0].image.shape == (64, 192, 3)


def test_interlaced_video_loses_its_combs_and_no_frame():
    moving = "color=black:s=160x96:r=50[a];color=white:s=30x96:r=50[b];[a][b]overlay=x=6*n"
    ffmpeg(
        f"-f lavfi -i {moving} -vf tinterlace=4,setfield=tff -flags +ildct+ilme -frames 10 i.mp4"
    )

    def combs(image):
        return np.abs(np.diff(image.astype(int), axis=0)).mean()

    frames = read("i.mp4")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 25)
    assert combs(frames[5].image) < combs(decoded("i.mp4")[5]) / 10


@pytest.mark.parametrize("transfer", ["smpte2084", "iec61966-2-1"])
def test_hdr_and_wide_gamut_paint_keeps_its_colour(transfer):
    convert = "zscale=tin=iec61966-2-1:pin=bt709:min=gbr:rin=full"
    convert += f":t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    ffmpeg(
        f"-f lavfi -i color=0x367c2b:s=64x48,format=rgb24 -vf format=gbrp,{convert},"
        "format=yuv420p10le -frames 1 -c:v ffv1 wide.mkv"
    )
    assert read("wide.mkv")[0].image[9, 9].tolist() == pytest.approx((43, 124, 54), abs=6)


@pytest.mark.parametrize(
    "name", ["cam12:30.mp4", "Żniwa 2026/MÄHDRESCHER.MP4", "-収穫 %d.mp4", "7"]
)
def test_any_name_opens(name):
    Path(name).parent.mkdir(exist_ok=True)
    numbered_clip(frames=3).rename(name)
    assert numbers(Path(name)) == [0, 1, 2]


def test_hlg_green_is_green_again():
    tags = "-color_trc arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"
    encode(
        [np.full((48, 64, 3), (52, 113, 79))],
        "hlg.mkv",
        f"-vf scale=out_color_matrix=bt2020 {tags}",
    )
    assert read("hlg.mkv")[0].image[9, 9].tolist() == pytest.approx((43, 124, 54), abs=6)


def test_a_latin_1_title_opens():
    content = numbered_clip(frames=3, options="-metadata title=M?hdrescher").read_bytes()
    Path("latin.mp4").write_bytes(content.replace(b"M?hd", b"M\xe4hd"))
    assert numbers("latin.mp4") == [0, 1, 2]


def test_a_file_with_no_duration_gives_every_frame():
    Path("piped.webm").write_bytes(ffmpeg(f"-i {numbered_clip()} -c:v libvpx -f webm -live 1 -"))
    assert numbers("piped.webm") == list(range(50))


def test_joined_recordings_run_on():
    Path("joined.ts").write_bytes(2 * numbered_clip("part.ts").read_bytes())
    assert [frame.time for frame in read("joined.ts")] == pytest.approx(np.arange(100) / 25)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_start_and_duration_give_exactly_their_frames(name):
    numbered_clip(name, 250, "-c:v libx264 -g 40 -sc_threshold 0")
    assert numbers(name, start=6.2, duration=0.4) == list(range(155, 165))


def test_a_late_start_does_not_decode_from_the_beginning(monkeypatch):
    numbered_clip(frames=250, options="-g 25")
    packets, decode = [], decoding.decode
    monkeypatch.setattr(decoding, "decode", lambda *given: packets.append(0) or decode(*given))
    assert numbers("numbered.mp4", start=9.5) == list(range(237, 250))
    assert len(packets) < 60


def test_seeking_goes_both_ways():
    with livecam.open_source(numbered_clip(frames=200, options="-g 25")) as source:
        for seconds, expected in ((5, 125), (1, 25), (-3, 0), (7.99, 199)):
            source.seek(seconds)
            frame = next(source)
            assert (number_on(frame.image), frame.jumped) == (expected, True)


def test_a_start_past_the_end_is_an_error():
    with pytest.raises(SourceError, match="ends before 60 s"):
        read(numbered_clip(), start=60)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", "-movflags faststart"), ("a.mkv", ""), ("a.avi", "")]
)
def test_a_truncated_file_gives_what_it_has_and_says_where_it_broke(name, options, caplog):
    images = [np.roll(sample()[::4, ::4][:128], 9 * step, axis=1) for step in range(100)]
    content = encode(images, name, f"-g 10 -bf 0 {options}").read_bytes()
    Path(name).write_bytes(content[: len(content) // 2])
    frames = read(name)
    assert len(frames) >= len(decoded(name)) > 30
    place = re.search(r"near ([\d.]+) s", caplog.text)[1]
    assert float(place) == pytest.approx(frames[-1].time, abs=0.3)


def test_a_damaged_stretch_costs_only_its_own_frames(caplog):
    images = [np.roll(sample()[::4, ::4][:128], 9 * step, axis=1) for step in range(100)]
    content = bytearray(encode(images, "a.mp4", "-g 10").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 6000] = bytes(6000)
    Path("a.mp4").write_bytes(content)
    frames = read("a.mp4")
    assert len(frames) >= 80
    assert frames[-1].time == pytest.approx(99 / 25)
    assert "is damaged near" in caplog.text


def test_an_intact_file_gives_no_warning(caplog):
    ffmpeg("-f lavfi -i testsrc=d=1 -f lavfi -i sine=d=3 longer-sound.mkv")
    assert len(read("longer-sound.mkv")) == 25
    assert not caplog.text


def test_a_frame_past_the_limit_is_refused():
    ffmpeg("-f lavfi -i color=s=8200x5200 -frames 1 -c:v mjpeg -q 31 huge.avi")
    with pytest.raises(SourceError, match="8200x5200, past the limit"):
        read("huge.avi")
