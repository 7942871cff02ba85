"""Grouping, training, and what a model may be applied to."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx
from sklearn.svm import SVC

import livecam
from livecam import tray as api
from livecam.tray.learn import learners
from tests.support import PLAIN, cli, encode, log_lines, refusal
from tests.tray.trays import BEANS, class_folders, tray

MIXED = ["white"] * 5 + ["kidney"] * 3 + ["lentil"] * 2
SIZES = {"small": (30, 22, (230,) * 3), "large": (60, 44, (230,) * 3)}


def labels(image, model="model", **options):
    return [one.label for one in api.count(image, tray_model=model, **options).objects]


@pytest.mark.parametrize("learner", ["svm", "network"])
def test_classes_are_learnt_and_a_stranger_is_unknown(learner):
    report = api.train(class_folders(), "model", learner=learner)
    assert (report.accuracy, report.saved, report.confusion["white"]["white"]) == (1, learner, 24)
    assert set(report.learners) == {"svm", "network", "network without whitening"}
    assert labels(tray([*MIXED, (70, 12, (40, 220, 40))], seed=9)) == [*MIXED, "unknown"]


@pytest.mark.parametrize("classes", [2, 4])
def test_the_stored_svm_answers_as_scikit_learn_does(classes):
    random = np.random.default_rng(0)
    targets = random.integers(classes, size=300)
    values = random.normal(targets[:, None], 1.5, (300, 3))
    ours = learners.fit("svm", [*"abc"], values, targets, [*"wxyz"][:classes])
    inputs = (values - ours.arrays["mean"]) / ours.arrays["scale"] @ ours.arrays["projection"]
    theirs = SVC(C=learners.SVM_C, gamma=ours.arrays["gamma"][0]).fit(inputs, targets)
    assert np.array_equal(ours.judge(values)[0], theirs.predict(inputs))


def test_random_labels_validate_at_chance():
    random = np.random.default_rng(0)
    rows = [
        ",".join(map(str, [*random.normal(size=12), random.choice([*"ab"])])) for _ in range(120)
    ]
    Path("t.csv").write_text("\n".join([",".join([*"abcdefghijkl", "Class"]), *rows * 3]))
    report = api.evaluate("t.csv")
    assert (report.samples, report.duplicates) == (120, 240)
    assert report.learners == approx(dict.fromkeys(report.learners, 0.5), abs=0.15)


def test_pixel_sizes_are_used_only_when_they_are_known_to_compare(caplog):
    api.train(class_folders(kinds=SIZES), "model")
    api.train("beans", "in-mm", scale=4)
    kinds, names = [*SIZES.values()] * 3, [*SIZES] * 3
    assert labels(tray(kinds, 7), same_camera=True) == names
    assert labels(tray(kinds, 7, zoom=2), "in-mm", scale=8) == names
    assert not caplog.text
    labels(tray(kinds, 7))
    labels(tray(kinds, 7), "in-mm")
    assert ["--same-camera" in caplog.messages[0], "--scale" in caplog.messages[1]] == [True, True]
    api.train("beans", "only-sizes", features="size")
    with pytest.raises(livecam.ModelError, match="no other measures"):
        labels(tray(kinds), "only-sizes")


def test_a_model_from_a_table_drops_its_sizes_on_pictures(caplog):
    rows = [
        [*one.measures.values(), name]
        for name in ("kidney", "lentil")
        for one in api.count(tray([name] * 24, zoom=2.5)).objects
    ]
    header = [*api.count(tray(["white"])).objects[0].measures, "Class"]
    Path("t.csv").write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    api.train("t.csv", "model")
    assert labels(tray(["kidney", "lentil"], 3, zoom=1.8), same_camera=True) == ["kidney", "lentil"]
    assert "Sizes are left out" in caplog.text
    for scale, notice in ((1, "Sizes are compared"), (1.3, "Sizes are left out")):
        Path("other.csv").write_text(
            "\n".join(
                ",".join(map(str, row)) for row in [header, *([scale * r[0], *r[1:]] for r in rows)]
            )
        )
        assert api.evaluate("other.csv", tray_model="model").accuracy == 1
        assert notice in caplog.messages[-1]


def test_the_commands_train_evaluate_and_sort_live():
    assert (
        "network without whitening" in cli("tray", "train", class_folders(), "-o", "model").stdout
    )
    report = json.loads(
        cli(
            "tray", "evaluate", class_folders("new", seed=5), "--tray-model", "model", "--json"
        ).stdout
    )
    assert report["per_class"] == dict.fromkeys(BEANS, 1)
    encode([tray(MIXED, 3), tray(MIXED[:6], 3)], "in.mp4", "-crf 8")
    cli(
        "run",
        "in.mp4",
        *PLAIN,
        "--effect",
        "tray",
        "--tray-model",
        "model",
        "--log",
        "log",
        "-o",
        "out.mp4",
    )
    assert [line["tray"]["count"] for line in log_lines("log")] == [10, 6]
    assert log_lines("log")[0]["tray"]["counts"] == {"white": 5, "kidney": 3, "lentil": 2}


def test_groups_are_found_shown_and_assigned_again(browse):
    kinds = {"<b onclick=x>$": BEANS["white"], "kidney": BEANS["kidney"], "lentil": BEANS["lentil"]}
    done = cli(
        "tray", "group", class_folders(kinds=kinds), "-o", "out", "--save-model", "model", "--json"
    )
    result = json.loads(done.stdout)
    assert (result["sizes"], result["adjusted_rand_index"]) == ([24] * 3, 1)
    page = browse("out/report.html")
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 100).length") == 6
    assert page.locator(".photo").count() == 3
    assert page.get_attribute("a", "href") == "groups.csv"
    groups = page.locator(".group").all()
    assert [group.locator("figure").count() for group in groups] == [24] * 3
    kidney, lentil = (page.locator(f".group:has-text('24 {x}')") for x in ("kidney", "lentil"))
    assert "more slender" in kidney.inner_text().lower() or "longer" in kidney.inner_text().lower()
    assert "rounder" in lentil.inner_text().lower() or "smaller" in lentil.inner_text().lower()
    assert "ShapeFactor" not in page.inner_text("main")
    sides = "all => all.reduce((sum, x) => sum + Math.hypot(x.width, x.height), 0)"
    longer, shorter = (one.locator("img").evaluate_all(sides) for one in (kidney, lentil))
    assert longer / shorter == pytest.approx(1.77, abs=0.15)
    assert "24 <b onclick=x>$" in page.inner_text("main")
    assert len(Path("out/groups.csv").read_text().splitlines()) == 73
    assert labels(tray([*BEANS], 4)) == [f"group {number}" for number in result["groups"][::24]]


def test_a_group_that_is_shown_in_part_says_how_many_are_left_out(monkeypatch):
    monkeypatch.setattr("livecam.tray.learn.report.MOST_SHOWN", 10)
    cv2.imwrite("tray.png", tray(["white", "kidney"] * 14))
    assert api.group("tray.png", "out", groups=2).sizes == [14, 14]
    assert Path("out/report.html").read_text("utf-8").count("10 are shown, and 4 are left out") == 2


def test_wrong_input_is_refused():
    class_folders(each=3)
    assert "needs 5 distinct objects" in refusal("tray", "train", "beans", "-o", "model")
    assert "has no class" in refusal("tray", "train", "beans/white", "-o", "model")
    assert "features must be" in refusal("tray", "group", "beans", "--features", "smell", status=2)
    assert "more than 9" in refusal("tray", "group", "beans", "--groups", "9")
    assert "not a model" in refusal(
        "tray", "count", "beans", "--tray-model", "beans/white/tray.png"
    )
    assert not Path("model").exists()


@pytest.mark.parametrize("kind", ["svm", "network", "centroids"])
def test_format_1_opens(kind):
    found = labels(tray(MIXED, 9), Path(__file__).with_name(f"format-1-{kind}.model"))
    assert found == (
        [f"group {1 + [*BEANS].index(name)}" for name in MIXED] if kind == "centroids" else MIXED
    )


def test_the_reference_shapes_fall_into_their_four_groups(data):
    assert api.group(data / "shapes/four_shapes", groups=4).rand_index > 0.9
