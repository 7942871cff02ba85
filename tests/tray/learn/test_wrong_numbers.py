import csv
import json
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors
import safetensors.numpy

import livecam
from livecam.frame import Frame
from livecam.options import TrayOptions
from livecam.tray.counting import LiveCounter
from livecam.tray.learn.samples import is_running_number
from livecam.tray.measure import descriptors
from tests.support import cli, wait_for
from tests.tray.trays import BEANS, class_folders, tray

RANDOM = np.random.default_rng(0)
ROWS = np.arange(300)


@pytest.mark.parametrize(
    "column",
    [
        ROWS[:12] + 1,
        10 * ROWS[::-1] + 5000,
        ROWS % 100,
        ROWS // 20,
        RANDOM.permutation(ROWS),
        RANDOM.choice(900, 300, replace=False),
        np.sort(RANDOM.choice(900, 300, replace=False)),
        45_000.5 + np.cumsum(RANDOM.uniform(8, 12, 300)) / 86_400,
    ],
)
def test_a_running_number_is_known_by_its_values(column):
    assert is_running_number(column.astype(float))


@pytest.mark.parametrize("count", [12, 40, 300, 5000])
@pytest.mark.parametrize("spread", [0.5, 3, 30, 1000, 1e5])
def test_a_measure_is_none(count, spread):
    for seed in range(20):
        values = np.random.default_rng(seed).normal(5 * spread, spread, count)
        assert not is_running_number(values)
        assert not is_running_number(values.round())
        assert count < 300 or not is_running_number(np.sort(values))


def test_a_running_number_is_not_learnt():
    rows = [f"{n + 1},{RANDOM.normal():.3f},{'ab'[n >= 100]}" for n in range(200)]
    Path("a.csv").write_text("\n".join(["Bean ID,Moisture,Class", *rows]))
    done = cli("tray", "evaluate", "a.csv", "--learner", "svm", "--json")
    assert json.loads(done.stdout)["accuracy"] < 0.7
    assert "Bean ID only numbers the rows" in done.stderr


def test_the_table_has_the_values_that_a_model_is_given():
    cv2.imwrite("a.png", tray([*BEANS] * 3))
    ((_, tally),) = livecam.tray.count_files("a.png", "out", profile=True)
    with open("out/objects.csv", encoding="utf-8-sig") as file:
        for row, one in zip(csv.DictReader(file), tally.objects, strict=True):
            given = descriptors.describe(one.crop, one.blob, one.unit, descriptors.FAMILIES)
            shared = {name: float(row[name]) for name in given if name in row}
            assert len(shared) == 119
            wanted = {name: given[name] for name in shared}
            wanted |= {name: round(given[name]) for name in ("Red", "Green", "Blue")}
            assert shared == pytest.approx(wanted, rel=1e-6, abs=1e-3)


def test_a_count_from_before_a_seek_is_dropped():
    watcher, go_on = LiveCounter(TrayOptions(), background=True), threading.Event()
    before, after, count = tray([*BEANS] * 2), tray([*BEANS] * 3), watcher._count
    watcher.update(Frame(tray(BEANS), 0))
    watcher._count = lambda frame: (frame.image is before and go_on.wait(), count(frame))[1]
    watcher.update(Frame(before, 1))
    job = watcher._job._job
    watcher.update(Frame(after, 9, jumped=True))
    go_on.set()
    wait_for(job.done)
    assert watcher.update(Frame(after, 9.1)).count == 3 * len(BEANS)


@pytest.mark.parametrize(("zeroed", "has_checksum"), [((0.5, 1), False), ((0.7, 0.71), True)])
def test_a_model_with_zeros_in_it_is_refused(zeroed, has_checksum):
    class_folders()
    livecam.tray.train("beans", "a.model", folds=2, learner="svm")
    if not has_checksum:  # As 0.2.0 wrote it.
        with safetensors.safe_open("a.model", "numpy") as file:
            ((key, text),) = file.metadata().items()
        header = {name: value for name, value in json.loads(text).items() if name != "crc32"}
        arrays = safetensors.numpy.load(Path("a.model").read_bytes())
        Path("a.model").write_bytes(safetensors.numpy.save(arrays, {key: json.dumps(header)}))
    assert livecam.tray.count(tray(BEANS), tray_model="a.model").count == len(BEANS)
    content = np.fromfile("a.model", np.uint8)
    content[slice(*(round(share * len(content)) for share in zeroed))] = 0
    content.tofile("a.model")
    with pytest.raises(livecam.ModelError, match="damaged"):
        livecam.tray.count(tray(BEANS), tray_model="a.model")
