import json
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam import ModelError
from livecam.machines.brands import fleet as fleets
from livecam.machines.brands.taught import Sample, fit_names
from scripts.samples.__main__ import landscape, place, scene
from scripts.samples.machines import Livery, tractor
from tests.support import cli, refusal, sample

FLEET = {
    "our old Ursus": Livery("e8791c", "e8e0c0", "e8e0c0", "202020"),
    "Śliwka": Livery("8a2be2", "303030", "8a2be2", "ffffff"),
}


def photo(name, seed):
    random = np.random.default_rng(seed)
    image = place(
        landscape(), (tractor, FLEET[name], random.uniform(0.3, 0.55)), random.uniform(300, 660)
    )
    image = (image * random.uniform(0.7, 1.1)).clip(0, 255).astype(np.uint8)
    return cv2.flip(image, 1) if seed % 2 else image


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for name in FLEET:
        (folder / name).mkdir()
        for seed in range(5):
            (folder / name / f"{seed}.jpg").write_bytes(cv2.imencode(".jpg", photo(name, seed))[1])
    cv2.imwrite(str(folder / "our old Ursus" / "empty field.jpg"), scene({}))
    return folder


@pytest.fixture(scope="module")
def taught(fleet, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "fleet.model"
    return path, cli("teach", fleet, "-o", path).stdout


def names(image, model):
    return [machine.label for machine in livecam.identify(image, model=model)]


def test_five_photos_teach_a_name_on_top_of_the_built_in_brands(taught):
    model, report = taught
    assert [names(photo(name, 77), model) for name in FLEET] == [[name] for name in FLEET]
    assert names(sample("john-deere"), model) == ["John Deere"]
    assert "No machine was found in" in report
    assert "empty field.jpg" in report
    assert "our old Ursus 5 5 0 0" in " ".join(report.split())


def test_only_replaces_the_built_in_brands(fleet):
    livecam.teach(fleet, "only.model", only=True)
    assert names(photo("Śliwka", 78), "only.model") == ["Śliwka"]
    assert names(sample("new-holland"), "only.model") == ["Unknown"]


def test_a_model_from_another_release_is_refitted_from_its_crops_and_left_as_it_is(taught):
    stored = fleets.read_fleet(taught[0])
    stale = [replace(name, weights=0 * name.weights) for name in stored.fitted]
    content = fleets.to_bytes(replace(stored, fingerprint="another", fitted=stale))
    Path("old.model").write_bytes(content)
    assert names(photo("Śliwka", 77), "old.model") == ["Śliwka"]
    assert Path("old.model").read_bytes() == content


def test_a_taught_machine_has_a_make_which_other_machines_of_that_make_fall_back_on():
    Path("fleet/Claas Arion").mkdir(parents=True)
    for number in range(5):
        cv2.imwrite(f"fleet/Claas Arion/{number}.jpg", sample("claas")[:, 20 * number :])
    livecam.teach("fleet", "a.model")
    (own,) = livecam.identify(sample("claas")[10:], model="a.model")
    assert (own.brand, own.make) == ("Claas Arion", "claas")
    for image in cv2.flip(sample("claas"), 1), sample("fendt"), sample("john-deere"):
        (before,), (after,) = livecam.identify(image), livecam.identify(image, model="a.model")
        assert after.make == before.make
        assert after.brand in (
            {before.brand} | {"Claas Arion"} if after.make == "claas" else {before.brand}
        )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda _: pickle.dumps({"a": 1}), "not a model"),
        (lambda content: content.replace(b'version\\": 2', b'version\\": 9'), "upgrade livecam"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(taught, change, cause):
    Path("bad.model").write_bytes(change(taught[0].read_bytes()))
    with pytest.raises(ModelError, match=cause):
        livecam.identify(sample(), model="bad.model")


def test_too_few_photos_are_refused_and_leave_no_file():
    Path("photos/Ursus").mkdir(parents=True)
    cv2.imwrite("photos/Ursus/1.jpg", sample())
    assert "ursus needs 5 photos, and has 1" in refusal("teach", "photos", "-o", "a.model")
    assert not Path("a.model").exists()


def test_evaluate_measures_a_model_and_says_when_it_has_seen_the_photos(fleet, taught):
    assert "10 of these photos were used" in cli("evaluate", fleet, "--model", taught[0]).stderr
    for folder, image in (
        ("Śliwka", photo("Śliwka", 9)),
        ("our old Ursus", sample()),
        ("None", scene({})),
    ):
        Path("new", folder).mkdir(parents=True)
        Path("new", folder, "a.png").write_bytes(cv2.imencode(".png", image)[1])
    report = json.loads(cli("evaluate", "new", "--model", taught[0], "--json").stdout)
    assert report["summary"]["shown_right"]["model"] == {"hits": 1, "total": 2}
    assert report["summary"]["named_without_machine"]["model"] == {"hits": 0, "total": 1}
    assert report["confusion"]["our old Ursus"] == {"john-deere": 1}


def test_leaving_a_photo_out_in_closed_form_equals_fitting_without_it():
    random = np.random.default_rng(0)
    background, own = random.normal(0, 0.03, (60, 900)), random.normal(0, 0.03, 900)
    samples = [
        Sample("a", str(n), own + random.normal(0, 0.01, (3, 900)), np.ones(1)) for n in range(5)
    ]

    def fitted(some):
        return fit_names(some, {"a": None}, [], background)[0]

    scores = [
        one.features[0] @ fitted([s for s in samples if s is not one]).weights for one in samples
    ]
    assert fitted(samples).usual_score == pytest.approx(np.median(scores), abs=1e-4)


def test_a_model_saved_in_format_1_still_opens():
    """Its crops are drawings. It claims another network, and its arrays are cut down to nothing."""
    model = Path(__file__).with_name("format-1.model")
    assert names(photo("Śliwka", 77), model) == ["Śliwka"]
