from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam.color.palette_files import fixed_palette
from tests.support import SAMPLES, cli, refusal, sample

DEERE = [[0x2B, 0x7C, 0x36], [0x00, 0xDE, 0xFF]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.hex", "#367c2b\n#ffde00\n"),
        ("a.HEX", "\ufeff367C2B\r\n\r\nFFDE00 \r\n367c2b"),
        ("a.txt", "# Our colours\n#367c2b, #ffde00ff, #00000000"),
        ("a.txt", ";paint.net Palette File\nFF367c2b\nFFffde00"),
        ("a.json", '["#367c2b", "#FFDE00"]'),
        ("a.json", '{"name": "Deere", "colors": ["367c2b", "ffde00"]}'),
        ("a.json", '{"green": "#367c2b", "yellow": "#ffde00"}'),
        ("a.json", '{"palette": [{"color": "#367c2b", "share": 1}, {"color": "#ffde00"}]}'),
        (
            "a.gpl",
            "GIMP Palette\r\nName: Żniwa\r\nColumns: 2\r\n#\r\n 54 124  43\tGreen\r\n255 222 0",
        ),
    ],
)
def test_a_palette_as_people_save_it(name, text):
    Path(name).write_bytes(text.encode())
    assert fixed_palette(name).tolist() == DEERE


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.hex", "#367c2b\ngreen", "'green' is no colour"),
        ("a.hex", "#367c2b", "needs 2 to 256 colours, and has 1"),
        ("a.json", "[123456, 654321]", "is no colour"),
        ("a.json", "[", "not valid JSON"),
        ("a.gpl", "GIMP Palette\n300 0 0", "from 0 to 255"),
        ("a.aco", "", "must end in"),
    ],
)
def test_a_bad_palette_is_refused_before_anything_is_written(name, text, why):
    Path(name).write_text(text)
    assert why in refusal(SAMPLES / "field.mp4", "--use-palette", name, "-o", "out.mp4")
    assert not Path("out.mp4").exists()


@pytest.mark.parametrize("suffix", ["hex", "json", "gpl"])
def test_an_exported_palette_paints_another_picture(suffix):
    cli("quantize", SAMPLES / "claas.jpg", "-k", "5", "-o", "a.png", "--palette", f"p.{suffix}")
    cli("quantize", SAMPLES / "fendt.jpg", "--use-palette", f"p.{suffix}", "-o", "b.png")
    first, second = ({*map(tuple, cv2.imread(x).reshape(-1, 3)[::7])} for x in ("a.png", "b.png"))
    assert len(second) > 2
    assert second <= first


@pytest.mark.parametrize("options", [{"style": "poster"}, {"use_palette": ["#000", "#fff"]}])
def test_transparency_is_kept(options):
    image = np.dstack([sample(), np.full(sample().shape[:2], 255, np.uint8)])
    image[:100, :, 3] = 0
    cv2.imwrite("in.png", image)
    livecam.quantize_files("in.png", "out.png", **options)
    assert np.array_equal(cv2.imread("out.png", cv2.IMREAD_UNCHANGED)[..., 3], image[..., 3])
