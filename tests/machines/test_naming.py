"""The detector on pictures: names, paint and options."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam import ModelError, UsageError, boxes
from livecam.images import bgr_color
from livecam.machines import paint
from livecam.machines.classic import classic_verdict
from livecam.machines.detector import Detector
from livecam.machines.model import Evidence
from livecam.machines.network import DATA
from scripts.samples.__main__ import landscape, place
from scripts.samples.machines import Livery, combine, tractor
from tests.support import SAMPLES, sample


def drawn(draw, body, rims="303030", roof="e0e0e0"):
    image = place(landscape(), (draw, Livery(body, rims, roof, rims), 0.5), 480)
    return image.clip(0, 255).astype(np.uint8)


def verdict(scores, color, kind="tractor", **options):
    """The verdict on evidence that is made up: brand scores, and a machine a third `color`."""
    namer = Detector.load(**options).namer
    brands = np.array([scores.get(brand, 0.0) for brand in (*namer.model.brands, "other")])
    shares = paint.colour_bins(
        np.array([[bgr_color(color), (20, 20, 20), (110, 110, 110)]], np.uint8)
    )
    kinds = np.array([kind == "tractor", kind == "combine", 0.0])
    return namer.verdict(Evidence(brands, kinds, 8.0, shares[0].mean(axis=0), 5.8))


@pytest.mark.parametrize(
    ("brand", "kind"),
    [
        ("john-deere", "tractor"),
        ("fendt", "tractor"),
        ("new-holland", "combine"),
        ("claas", "tractor"),
    ],
)
def test_the_samples_are_named_and_boxed(brand, kind):
    (machine,) = livecam.identify(sample(brand))
    assert (machine.brand, machine.kind) == (brand, kind)
    assert machine.candidates[0] == livecam.Candidate(brand, machine.confidence)
    assert sum(candidate.confidence for candidate in machine.candidates) <= 1.002
    assert boxes.iou(np.array(machine.box), np.array([270, 185, 690, 460])) > 0.7


def test_two_machines_get_a_box_and_a_name_each_largest_first():
    first, second = livecam.identify(SAMPLES / "two-machines.jpg")
    assert (first.id, second.id, {first.brand, second.brand}) == (1, 2, {"fendt", "john-deere"})
    assert boxes.area(first.box) >= boxes.area(second.box)


def test_swatches_are_the_paint_and_not_the_field():
    (machine,) = livecam.identify(sample("john-deere"))
    hues = paint.hsv(np.array([bgr_color(color) for color in machine.paint[:2]], np.uint8))[0]
    assert sorted(hues) == pytest.approx([52, 118], abs=10)


def test_a_machine_a_tenth_of_the_frame_wide_is_found():
    image = cv2.resize(landscape().clip(0, 255).astype(np.uint8), (1920, 1080))
    image[700:862, 1300:1588] = cv2.resize(sample(), (288, 162), interpolation=cv2.INTER_AREA)
    (machine,) = livecam.identify(image)
    assert boxes.iou(np.array(machine.box), np.array([1383, 755, 1503, 838])) > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (40, 40), (480, 640)])
def test_pictures_of_nothing_give_nothing(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert livecam.identify(noise) == livecam.identify(np.zeros_like(noise)) == []


def test_colourless_night_footage_gives_a_machine_with_no_name():
    grey = cv2.cvtColor(cv2.cvtColor(sample(), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    for tint in ((1, 1, 1), (1, 0.9, 1), (0.85, 1, 0.85)):
        (machine,) = livecam.identify((grey * tint).astype(np.uint8))
        assert (machine.brand, machine.label) == (None, "Unknown")


def test_a_purple_tractor_is_nobodys():
    (machine,) = livecam.identify(drawn(tractor, "8a2be2", rims="f5d312"))
    assert machine.brand is None


@pytest.mark.parametrize(
    ("color", "kind", "named"),
    [
        ("#1550b4", "tractor", True),
        ("#f0c818", "combine", True),
        ("#1550b4", "combine", False),
        ("#c01818", "tractor", False),
    ],
)
def test_a_name_is_never_shown_against_the_paint_however_sure_the_network(color, kind, named):
    assert (verdict({"new-holland": 2.0}, color, kind).brand == "new-holland") == named


def test_two_close_brands_are_both_offered():
    result = verdict({"case-ih": 0.44, "massey-ferguson": 0.44}, "#c01818")
    assert (result.brand, result.label) == (None, "Case IH or Massey Ferguson")


def test_a_blue_combine_is_a_bizon_with_a_question_mark_until_one_is_expected():
    image = drawn(combine, "1f6fc0", roof="1f6fc0")
    (guess,), (expected,) = livecam.identify(image), livecam.identify(image, brands=["Bizon"])
    assert (guess.label, guess.brand, guess.candidates[0].brand) == ("Bizon?", None, "bizon")
    assert (expected.label, expected.brand) == ("Bizon", "bizon")


def test_a_red_combine_has_bizon_among_its_candidates():
    (machine,) = livecam.identify(drawn(combine, "b81c1c", roof="b81c1c"))
    assert "bizon" in [candidate.brand for candidate in machine.candidates]
    assert machine.brand != "bizon"


def test_brands_settles_a_close_call_and_does_not_rename_a_visitor():
    close = {"case-ih": 0.44, "massey-ferguson": 0.44}
    assert verdict(close, "#c01818", brands="massey-ferguson, fendt").brand == "massey-ferguson"
    (visitor,) = livecam.identify(sample("john-deere"), brands=["fendt", "claas"])
    assert visitor.brand is None
    with pytest.raises(UsageError, match="'fend' is no known brand"):
        livecam.identify(sample(), brands=["fend"])


def test_users_add_colours_brands_and_liveries():
    Path("more.toml").write_text(
        '[colors]\npurple = [280, 320]\n[brands."Plum Works"]\ntractor = [["Purple"]]\n'
        '[brands.fendt]\ncombine = [["red"]]\n',
        "utf-8-sig",
    )
    assert verdict({}, "#c020c0", liveries="more.toml").label == "Plum Works?"
    assert verdict({"fendt": 2.0}, "#c01818", "combine", liveries="more.toml").label == "Fendt"
    assert verdict({"fendt": 2.0}, "#3f7f3a", "combine", liveries="more.toml").label == "Fendt"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[brands.x\n", "line 1"),
        ('[brands.x]\ntractor = ["red"]', "list of liveries"),
        ('[brands.x]\ntractor = [["mauve"]]', "'mauve'"),
        ('[brands.x]\ntractors = [["red"]]', "'tractors'"),
        ("[colors]\nmauve = 5", "two hues"),
    ],
)
def test_a_bad_livery_file_names_its_fault(text, cause):
    Path("bad.toml").write_text(text)
    with pytest.raises(ModelError, match=cause):
        livecam.identify(sample(), liveries="bad.toml")


@pytest.mark.parametrize(
    ("palette", "hue", "answer"),
    [
        ([(10, 20, 200), (90, 90, 90)], "red", "massey-ferguson"),
        ([(10, 200, 20), (5, 90, 5)], "green", "deutz-fahr"),
        ([(200, 20, 20), (0, 250, 250)], "green", "bizon"),
        ([(100, 100, 200)], "red", "unknown"),
        ([(10, 20, 200), (250, 20, 10)], "blue", "more than one result"),
    ],
)
def test_the_classic_rule(palette, hue, answer):
    result = classic_verdict(np.array(palette, np.uint8))
    assert (result.hue, result.verdict) == (hue, answer)


def test_what_ships_stays_under_ten_megabytes():
    assert sum(path.stat().st_size for path in (*DATA.iterdir(), *SAMPLES.iterdir())) < 10e6


def test_brands_may_be_an_iterator():
    (visitor,) = livecam.identify(sample("john-deere"), brands=iter(["fendt", "claas"]))
    assert visitor.brand is None
