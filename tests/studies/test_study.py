from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from tests.support import SAMPLES, cli, refusal, sample


def test_the_page_stands_alone_and_shows_where_the_name_is_lost(browse):
    name = "<img src=x onerror=alert(1)>.jpg"
    cv2.imwrite(name, cv2.resize(sample(), (1920, 1080)))
    cli("study", name, "-o", "study.html")
    Path(name).unlink()
    page = browse("study.html")
    assert page.inner_text("h1") == name
    assert (
        page.evaluate("[...document.images].filter(i => i.naturalWidth > 100).length")
        == 1 + 7 + 8 + 5 + 10
    )
    names = page.locator("#component-verdicts td:last-child").all_inner_texts()
    assert ["John Deere" in text for text in (names[0], names[1], names[-1])] == [True, False, True]
    assert page.locator("#count-verdicts tbody tr").count() == 9


def test_its_figures_agree_with_the_library():
    image, study = sample("claas"), livecam.study(SAMPLES / "claas.jpg", "study.html", colors=5)
    five = next(version for version in study.by_count if version.title == "5 colours")
    assert five.psnr == approx(cv2.PSNR(image, livecam.quantize(image, 5).image))
    (saved,) = livecam.quantize_files(SAMPLES / "claas.jpg", "out.png", colors=5)
    assert five.size == saved.bytes_after
    blue = image[..., 0].astype(float)
    lost = np.square(np.linalg.svd(blue, compute_uv=False)[14:]).sum()
    assert study.variance_kept[0, 13] == approx(1 - lost / blue.size / blue.var())


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (50, 50)])
def test_blank_and_tiny_pictures_get_a_page(shape):
    cv2.imwrite(
        "in.png",
        np.zeros((*shape, 3), np.uint8)
        + (np.arange(shape[1]) * (shape[0] == 3))[:, None].astype("u1"),
    )
    livecam.study("in.png", "study.html")
    assert "Where the name is lost" in Path("study.html").read_text()


def test_a_bad_picture_leaves_no_page():
    Path("in.png").write_text("no picture")
    assert "not a picture" in refusal("study", "in.png", "-o", "study.html")
    assert not Path("study.html").exists()


def test_it_opens_with_an_answer_and_fits_a_phone(browse):
    study = livecam.study(SAMPLES / "claas.jpg", "study.html", quality=25)
    page = browse("study.html")
    enough = next(one for one in study.by_count if one.psnr >= 25)
    assert f"{enough.title} are enough" in page.inner_text("#answer")
    assert "still reads Claas" in page.inner_text("#answer")
    cards = page.locator("#counts figcaption, #components figcaption").all_inner_texts()
    smaller = [
        one.size <= (SAMPLES / "claas.jpg").stat().st_size
        for one in study.by_count + study.by_components
    ]
    assert ["smaller than the input" in card for card in cards] == smaller
    page.set_viewport_size({"width": 360, "height": 800})
    spill = "[...document.querySelectorAll('html, .panel')].map(e => e.scrollWidth - e.clientWidth)"
    assert max(page.evaluate(spill)) == 0


def test_no_name_is_marked_as_lost_where_the_original_has_none(browse):
    livecam.study(SAMPLES / "fendt.jpg", "study.html", brands="kubota")
    page = browse("study.html")
    assert page.locator("td.lost").count() == 0
    assert "none to lose" in page.inner_text("#answer")
