"""`livecam quantize` and `livecam fit-colors`."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from PIL import GimpPaletteFile, ImageSequence
from pytest import approx

import livecam
from livecam.imaging.images import bgr_color
from livecam.sources.pictures import read_with_alpha
from tests.support import (
    SAMPLES,
    cli,
    decoded,
    ffmpeg,
    frame_times,
    number_on,
    numbered_clip,
    probe,
    refusal,
    sample,
    squared_error,
)

PICTURE = SAMPLES / "fendt.jpg"


def saved(source, output="out.png", **options):
    (result,) = livecam.quantize_files(source, output, force=True, **options)
    assert result.error is None
    return result


def rgba(path):
    with PIL.Image.open(path) as picture:
        return np.array(picture.convert("RGBA"))


def gif_frames(path):
    with PIL.Image.open(path) as gif:
        return [
            (np.array(f.convert("RGB")), f.info.get("duration"))
            for f in ImageSequence.Iterator(gif)
        ]


@pytest.mark.parametrize(
    ("colors", "bits"), [(2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8), (256, 8)]
)
def test_a_png_is_indexed_at_the_smallest_depth_and_its_psnr_is_true(colors, bits):
    result = saved(PICTURE, colors=colors)
    assert tuple(Path("out.png").read_bytes()[24:26]) == (bits, 3)
    assert result.psnr == approx(cv2.PSNR(sample("fendt"), cv2.imread("out.png")))
    assert len(np.unique(rgba("out.png").view("u4"))) == len(result.palette) == colors


def soft_disc():
    y, x = np.mgrid[:135, :240]
    alpha = (12 * (60 - np.hypot(x - 120, y - 67))).clip(0, 255).astype(np.uint8)
    cv2.imwrite("in.png", np.dstack([cv2.resize(sample(), (240, 135)), alpha]))
    return alpha


@pytest.mark.parametrize(
    "options", [{"colors": 64}, {"colors": 64, "dither": True}, {"colors": "auto"}, {"colors": 3}]
)
def test_transparency_is_kept(options):
    alpha = soft_disc()
    saved("in.png", **options)
    kept = rgba("out.png")[..., 3]
    assert np.array_equal(kept == 0, alpha == 0)
    assert np.array_equal(kept == 255, alpha == 255)
    assert options["colors"] == 3 or np.abs(kept - alpha.astype(int)).mean() < 4


@pytest.mark.parametrize(("output", "colors"), [("out.gif", 32), ("out.png", 2)])
def test_where_alpha_cannot_be_partial_it_is_cut_at_half(output, colors):
    alpha = soft_disc()
    saved("in.png", output, colors=colors)
    assert np.array_equal(rgba(output)[..., 3], 255 * (alpha >= 128))


def test_a_picture_with_few_colours_loses_nothing():
    colours = np.array([(0, 0, 0, 0), (9, 8, 7, 255), (200, 0, 0, 80), (200, 0, 1, 80)], np.uint8)
    pixels = colours[np.random.default_rng(0).integers(4, size=(30, 30))]
    PIL.Image.fromarray(pixels).save("in.png")
    assert saved("in.png", colors=4, dither=True).psnr == np.inf
    assert np.array_equal(rgba("out.png"), pixels)


def test_every_png_of_the_suite_keeps_its_looks(data):
    for result in livecam.quantize_files(data / "formats/pngsuite", "out", colors=256):
        if not result.error:
            assert result.psnr > 27, result
            assert (read_with_alpha(result.file)[1] is None) == (
                read_with_alpha(result.output)[1] is None
            )
        else:
            assert result.file.name.startswith("x"), result


@pytest.mark.parametrize("source", [PICTURE, SAMPLES / "field.mp4"])
def test_dithering_is_closer_from_afar(source):
    with livecam.open_source(source) as frames:
        original = next(frames).image

    def from_afar(dither):
        saved(source, "out.gif", colors=12, dither=dither, duration=0.2)
        return squared_error(
            *(cv2.blur(x, (9, 9)) for x in (original, gif_frames("out.gif")[0][0][..., ::-1]))
        )

    assert from_afar(True) < 0.9 * from_afar(False)


def test_a_clip_becomes_a_gif_with_one_palette_and_its_own_timing():
    result = saved(
        SAMPLES / "field.mp4", "out.gif", colors=16, output_size=240, start=3, duration=2
    )
    frames = gif_frames("out.gif")
    assert (len(frames), sum(duration for _, duration in frames)) == (60, 2000)
    used = np.unique(np.concatenate([image for image, _ in frames]).reshape(-1, 3), axis=0)
    assert {"#" + bytes(color).hex() for color in used} == set(result.palette)
    assert frames[0][0].shape == (135, 240, 3)
    assert result.psnr > 23


@pytest.mark.parametrize(
    ("rate", "fps", "shown"), [(100, 50, range(0, 100, 2)), (25, 5, range(0, 100, 5))]
)
def test_a_gif_leaves_frames_out_rather_than_slow_down(rate, fps, shown):
    saved(numbered_clip(frames=100, rate=rate), "out.gif", fps=fps)
    frames = gif_frames("out.gif")
    assert [number_on(image) for image, _ in frames] == list(shown)
    assert {duration for _, duration in frames} == {1000 / fps}


def test_pca_saves_a_smaller_jpeg():
    few, many = (saved(PICTURE, "out.jpg", pca=components) for components in (3, 60))
    assert few.bytes_after < many.bytes_after
    assert few.psnr < many.psnr == approx(cv2.PSNR(sample("fendt"), cv2.imread("out.jpg")))


def test_palettes_are_exported():
    codes = saved(PICTURE, palette="p.json").palette
    saved(PICTURE, palette="p.hex")
    saved(PICTURE, palette="gpl")
    assert json.loads(Path("p.json").read_text()) == Path("p.hex").read_text().split() == codes
    with open("out.png.gpl", "rb") as file:
        assert GimpPaletteFile.GimpPaletteFile(file).getpalette()[0].hex() == "".join(
            c[1:] for c in codes
        )


def test_many_files_go_on_past_a_bad_one_and_growth_is_said():
    Path("in/deep").mkdir(parents=True)
    shutil.copy(PICTURE, "in/a.jpg")
    cv2.imwrite("in/deep/a.webp", sample(), [cv2.IMWRITE_WEBP_QUALITY, 1])
    numbered_clip("in/clip.mp4")
    Path("in/broken.png").write_text("no picture")
    for force in ((), ("--force",)):
        done = cli("quantize", "in", "-o", "in/out", "-k", "6", *force, status=1)
        assert sorted(path.name for path in Path("in/out").glob("[!.]*")) == [
            "a-2.png",
            "a.png",
            "clip.gif",
        ]
    assert "broken.png" in done.stderr
    assert [
        "larger than the input" in line for line in done.stdout.splitlines() if ".png" in line
    ] == [False, True]


def test_a_cluster_writes_the_same_files(cluster):
    pictures = sorted(SAMPLES.glob("*.jpg"))
    cli("quantize", *pictures, "-o", "there", "--scheduler", cluster)
    for result in livecam.quantize_files(pictures, "here"):
        assert Path("there", result.output.name).read_bytes() == result.output.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("in.png", "-o", "in.png", "--force"), 1, "never overwritten"),
        (("in.png", "-o", ".", "--force"), 1, "never overwritten"),
        ((PICTURE, "-o", "in.png"), 1, "--force"),
        (("in.png", "-o", "out.jpg"), 2, "--pca"),
        (("in.png", "-o", "out.webp"), 2, "use .png"),
        (("in.png", PICTURE, "-o", "out.png"), 2, "name a folder"),
        ((SAMPLES / "field.mp4", "-o", "out.png"), 2, "saved as .gif"),
        (("in.png", "-o", "out.png", "--palette", "p.doc"), 2, "hex, json or gpl"),
        (("in.png", "-o", "out.png", "-k", "auto", "--color-model", "in.png"), 1, "not a model"),
    ],
)
def test_wrong_requests_change_nothing(arguments, status, cause):
    cv2.imwrite("in.png", sample())
    before = Path("in.png").read_bytes()
    assert cause in refusal("quantize", *arguments, status=status)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_auto_can_be_refitted_to_a_users_own_counts():
    rows = ["File;Colors"]
    for number, contrast in enumerate(np.linspace(0.6, 1, 6)):
        cv2.imwrite(f"{number}.png", image := (sample() * contrast).astype(np.uint8))
        rows.append(f"{number}.png;{len(livecam.quantize(image, 'auto').palette) // 3}")
    Path("chosen.csv").write_text("\n".join(rows))
    assert "Predicted" in cli("fit-colors", "chosen.csv", "-o", "mine.json").stdout
    usual, mine = (
        len(saved(PICTURE, colors="auto", color_model=m).palette) for m in (None, "mine.json")
    )
    assert mine == approx(usual / 3, rel=0.25)
    Path("chosen.csv").write_text("\n".join([*rows, "0.png;1"]))
    assert "row 8, column Colors" in refusal("fit-colors", "chosen.csv", "-o", "other.json")


def test_a_count_model_of_format_1_opens():
    record = {
        "format": "livecam-color-count-model",
        "version": 1,
        "quality": 30,
        "weights": [2.5] + [0] * 9,
    }
    Path("mine.json").write_text(json.dumps(record))
    assert len(livecam.quantize(sample(), "auto", color_model="mine.json").palette) == 12


@pytest.mark.parametrize("style", ["plain", "poster"])
def test_a_clip_is_saved_as_mp4_with_its_sound_and_one_palette(style):
    ffmpeg("-t 1 -i", SAMPLES / "field.mp4", "-f", "lavfi", "-i", "sine", "-t", "1", "in.mkv")
    (saved,) = livecam.quantize_files("in.mkv", "out.mp4", colors=4, style=style, crf=10)
    assert frame_times("out.mp4") == pytest.approx(frame_times("in.mkv"), abs=0.03)
    assert float(probe("out.mp4", "a")["duration"]) == pytest.approx(1, abs=0.1)
    palette = np.array([bgr_color(code) for code in saved.palette])
    pixels = decoded("out.mp4")[-1][::5, ::5].reshape(-1, 1, 3)
    assert len(palette) == 4
    assert np.median(np.abs(pixels - palette).max(axis=2).min(axis=1)) <= 3
