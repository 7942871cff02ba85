"""Files as cameras, editors and interrupted copies leave them."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from pytest import approx

import livecam
from livecam.sources.pictures import read_picture
from tests.support import cli, encode, ffmpeg, numbered, numbered_clip, sample, squared_error


def first_frame(path):
    with livecam.open_source(path) as source:
        return next(source).image


def exif_with(tag, kind, value):
    """Turned a quarter, and with one more tag of any type."""
    entries = struct.pack("<HHI4s", 0x112, 3, 1, b"\6") + struct.pack("<HHI4s", tag, kind, 1, value)
    return b"Exif\0\0II*\0\x08\0\0\0\2\0" + entries + bytes(4)


@pytest.mark.parametrize("tag", [0x11A, 0x128, 0x132, 0x8769, 0x8825])
@pytest.mark.parametrize(
    ("kind", "value"), [(2, b"x"), (9, b"\xff" * 4), (5, b"\xff\xff"), (99, b"")]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_odd_exif_tag_changes_nothing(tag, kind, value):
    PIL.Image.fromarray(numbered(5)).save("a.jpg", exif=exif_with(tag, kind, value))
    assert squared_error(read_picture(Path("a.jpg")), np.rot90(numbered(5), -1)) < 30


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_without_its_end_is_read_with_a_word(progressive, caplog):
    file = io.BytesIO()
    PIL.Image.fromarray(sample()[..., ::-1]).save(file, "JPEG", progressive=progressive)
    Path("a.jpg").write_bytes(file.getvalue()[:-300])
    assert squared_error(read_picture(Path("a.jpg"))[:-32], sample()[:-32]) < 100
    assert "the end of a.jpg is missing" in caplog.text


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("grey", [False, True])
def test_fewer_bits_in_sixteen_fill_the_range(bits, name, grey):
    image = sample()[..., [1, 1, 1]] if grey else sample()
    levels = np.rint(image * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(name, levels[..., 0] if grey else levels)
    assert np.abs(read_picture(Path(name)) - image.astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 720), "bt709"), ((720, 1280), "bt709"), ((720, 576), "bt601")]
)
def test_untagged_video_gets_the_matrix_that_players_take(size, matrix):
    green = np.full((*size[::-1], 3), (43, 160, 54), np.uint8)
    clip = encode([green], "a.mp4", f"-vf scale=out_color_matrix={matrix} -colorspace unknown")
    assert first_frame(clip)[9, 9] == approx([43, 160, 54], abs=4)


@pytest.mark.parametrize(
    "output",
    ["-c:v prores_ks -pix_fmt yuva444p10le a.mov", "-c:v qtrle a.mov", "-pix_fmt yuva420p a.webm"],
)
def test_a_videos_transparency_lies_on_white(output):
    image = np.zeros((64, 64, 4), np.uint8)
    image[:, 32:] = 200, 0, 0, 255
    cv2.imwrite("a.png", image)
    ffmpeg(f"-loop 1 -i a.png -t 0.2 {output}")
    frame = first_frame(output.split()[-1])
    assert frame[9, [5, 60]] == approx(np.array([[255, 255, 255], [200, 0, 0]]), abs=6)


@pytest.mark.parametrize(
    ("name", "stated", "kept"),
    [
        ("a.gif", {}, None),
        ("a.gif", {"loop": 3}, 3),
        ("a.gif", {"loop": 0}, 0),
        ("a.apng", {"loop": 1}, None),
        ("a.webp", {"loop": 3}, 2),
    ],
)
def test_an_animation_plays_as_often_as_before(name, stated, kept):
    Path("in").mkdir()
    first, second = (PIL.Image.fromarray(numbered(number)) for number in (1, 2))
    first.save(f"in/{name}", save_all=True, append_images=[second], duration=100, **stated)
    livecam.quantize_files("in", "out")
    assert PIL.Image.open("out/a.gif").info.get("loop") == kept


def test_a_transport_streams_clock_may_wrap():
    clip = numbered_clip("a.ts", 90, "-output_ts_offset 95440")
    assert "cut short" not in cli(clip, "--detector", "off", "--no-window").stderr
    with livecam.open_source(clip) as source:
        assert [frame.time for frame in source] == approx(np.arange(90) / 25)


def test_the_reference_cases(data):
    cases = data / "cases"
    assert first_frame(cases / "cropped.mov").shape == (300, 560, 3)
    assert first_frame(cases / "untagged_hd.mp4")[9, 9] == approx([43, 160, 54], abs=4)
    assert first_frame(cases / "alpha.mov")[0, 0].tolist() == [255, 255, 255]
    assert livecam.identify(cases / "cut_short.jpg")
    assert livecam.tray.count(cases / "tray_12_bit.tif").count == 12
    plain, *odd = (read_picture(path) for path in sorted((cases / "odd_exif").iterdir()))
    assert [squared_error(plain, image) for image in odd] == [0, 0]
    assert len(livecam.quantize_files(cases / "nas_pictures", "out")) == 1
