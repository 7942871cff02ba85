import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import livecam
from livecam import SourceError
from livecam.sources.pictures import read_picture
from tests.support import numbered, sample

GREEN = 54, 124, 43


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (1, np.asarray),
        (2, np.fliplr),
        (3, lambda x: np.rot90(x, 2)),
        (6, np.rot90),
        (8, lambda x: np.rot90(x, 3)),
    ],
)
def test_exif_orientation_is_applied(orientation, stored):
    upright, exif = sample()[::9, ::9], Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored(upright[..., ::-1])).save("a.png", exif=exif)
    assert np.array_equal(read_picture(Path("a.png")), upright)


@pytest.mark.parametrize(
    ("name", "picture", "expected"),
    [
        ("grey.jpg", Image.new("L", (8, 8), 90), (90, 90, 90)),
        ("deep.png", Image.new("I;16", (8, 8), 90 * 257), (90, 90, 90)),
        ("deep.tif", Image.new("I;16B", (8, 8), 90 * 257), (90, 90, 90)),
        ("print.jpg", Image.new("CMYK", (8, 8), (255, 0, 0, 0)), (0, 255, 255)),
        ("clear.png", Image.new("RGBA", (8, 8), (0, 0, 0, 0)), (255, 255, 255)),
        ("half.png", Image.new("LA", (8, 8), (0, 128)), (127, 127, 127)),
        ("Żniwa/Mähdrescher.JPG", Image.new("RGB", (8, 8), GREEN), GREEN),
    ],
)
def test_it_looks_as_in_a_viewer(name, picture, expected):
    Path(name).parent.mkdir(exist_ok=True)
    picture.save(name)
    assert read_picture(Path(name))[4, 4, ::-1].tolist() == pytest.approx(expected, abs=2)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_an_embedded_profile_is_converted(mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")
    picture = Image.new("RGB", (8, 8), GREEN).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.save("a.png", icc_profile=swapped)
    assert read_picture(Path("a.png"))[4, 4, ::-1].tolist() == pytest.approx((124, 54, 43), abs=2)


def test_a_folder_plays_in_natural_order_and_passes_over_what_is_no_picture(caplog):
    for name in ("img10.png", "IMG2.PNG", "img1.jpg"):
        Image.fromarray(numbered(0)).save(name)
    for name in ("._img1.jpg", "notes.txt", "img3.jpg"):
        Path(name).write_text("no picture")
    with caplog.at_level("WARNING", "livecam"), livecam.open_source(".") as source:
        assert [frame.picture.name for frame in source] == ["img1.jpg", "IMG2.PNG", "img10.png"]
    assert caplog.messages == ["cannot read img3.jpg: it is not a picture"]


def test_an_animation_keeps_its_timing():
    first, *rest = (Image.fromarray(numbered(number)) for number in range(3))
    first.save("a.gif", save_all=True, append_images=rest, duration=[50, 200, 70])
    with livecam.open_source("a.gif") as source:
        assert [frame.time for frame in source] == pytest.approx([0, 0.05, 0.25])


@pytest.mark.parametrize("side", [17_000, 90_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side):
    Image.new("RGB", (1, 1)).save("a.png")
    content = bytearray(Path("a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("a.png").write_bytes(content)
    with pytest.raises(SourceError, match="past the limit of 260 megapixels"):
        livecam.open_source("a.png")
