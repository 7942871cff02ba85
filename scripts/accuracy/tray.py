"""Counting, grouping and classifying on the reference trays, shapes and beans."""

import csv

import cv2
import numpy as np
from sklearn.model_selection import GroupKFold, train_test_split

from livecam import tray
from livecam.cli.console import print_table
from livecam.machines.training.evaluation import Rate
from livecam.options import SampleOptions
from livecam.runtime.threads import parallel_map
from livecam.tray.learn import learners
from livecam.tray.learn.samples import Samples, read_samples
from livecam.tray.measure import descriptors
from scripts.reference import data_folder

BEANS, RICE, DRAWN = "beans/Dry_Bean_Dataset.csv", "grains/rice_varieties", "shapes/hand_drawn"
SETS = BEANS, RICE, "shapes/four_shapes", DRAWN
VARIANTS = {
    "as it is": lambda image: image,
    "turned": lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE),
    "inverted": lambda image: 255 - image,
    "at 70%": lambda image: cv2.resize(image, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
    "at 300%": lambda image: cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC),
    "lit from one side": lambda image: (
        image * np.linspace(0.45, 1, image.shape[1])[:, None]
    ).astype("u1"),
}


def counts() -> None:
    with (data_folder() / "grains/counts.csv").open() as file:
        known = {row["file"]: int(row["count"]) for row in csv.DictReader(file)}
    images = {name: cv2.imread(str(data_folder() / "grains" / name)) for name in known}
    rows = [
        (name, known[name], *(tray.count(vary(images[name])).count for vary in VARIANTS.values()))
        for name in known
    ]
    print_table("Counts", ("Picture", "Known", *VARIANTS), rows)


def photos() -> None:
    """The even-numbered ones were looked at during development, except for the sorghum."""
    rows = []
    with (data_folder() / "trays/counts.csv").open() as file:
        for row in csv.DictReader(file):
            name, known = row["file"], int(row["count"])
            tally = tray.count(data_folder() / "trays" / name)
            is_seen = int(name[-6:-4]) % 2 == 0 and not name.startswith("sorghum")
            is_near = abs(tally.count - known) <= max(1, 0.03 * known)
            coins = sum(one.kind == "coin" for one in tally.set_aside)
            rows.append(
                (is_seen, is_near, name, known, tally.count, row["coin"], coins, tally.doubt)
            )
    header = "Seen", "Near", "Photo", "Known", "Counted", "Coins", "Set aside", "Doubt"
    print_table("Real photos", header, sorted(rows))
    for is_seen in False, True:
        rate = Rate.of(np.array([row[1] for row in rows if row[0] == is_seen]))
        print(f"Within 3% or one object, {'seen' if is_seen else 'kept aside'}: {rate}")


def _samples(name: str) -> Samples:
    families = descriptors.checked_families(None)
    return read_samples(data_folder() / name, families, SampleOptions(), labelled=True).of_families(
        families
    )


def _judged(samples: Samples, learner: str, fitted, tested) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tested row is right, and whether it is known."""
    labels = np.array(samples.labels)
    classes, targets = np.unique(labels[fitted], return_inverse=True)
    model = learners.fit(learner, samples.names, samples.values[fitted], targets, list(classes))
    chosen, known = model.judge(samples.values[tested])
    return classes[chosen] == labels[tested], known


def _set_row(name: str) -> tuple:
    report, samples = tray.evaluate(data_folder() / name), _samples(name).without_duplicates()
    unsized = tray.evaluate(data_folder() / name, features="shape,color", learner="svm")
    labels, grouping = (
        np.array(samples.labels),
        tray.group(data_folder() / name, groups=len(report.per_class)),
    )
    strangers = [
        ~_judged(samples, "svm", labels != left, labels == left)[1] for left in set(labels)
    ]
    scores = (
        f"{score:.2%}" for score in (*report.learners.values(), unsized.accuracy, report.unknown)
    )
    chosen = len(tray.group(data_folder() / name).sizes)
    return (
        name,
        report.samples,
        *scores,
        f"{np.concatenate(strangers).mean():.0%}",
        f"{grouping.rand_index:.2f}",
        chosen,
    )


def _single_splits() -> None:
    """As a blog does it: all rows, one 75/25 split. It reports 96%."""
    samples = _samples(BEANS)
    splits = [
        train_test_split(np.arange(len(samples.values)), random_state=seed) for seed in range(20)
    ]
    rows = []
    for learner in (learners.NETWORK, learners.SVM):
        scores = np.array(
            [
                right.mean()
                for right, _ in parallel_map(
                    lambda s, name=learner: _judged(samples, name, *s), splits
                )
            ]
        )
        rows.append(
            (
                learner,
                *(f"{x:.2%}" for x in (scores.mean(), scores.std(), scores.min(), scores.max())),
            )
        )
    print_table(
        "Dry Bean, 75/25, 20 seeds", ("Learner", "Mean", "Deviation", "Lowest", "Highest"), rows
    )


def _by_drawer() -> None:
    samples = _samples(DRAWN)
    drawers = [file.split(".")[-3] for file, _ in samples.origins]
    splits = GroupKFold(5).split(samples.values, groups=drawers)
    right = np.concatenate([_judged(samples, "svm", *split)[0] for split in splits])
    print(
        f"Hand-drawn shapes, SVM, with each person's drawings held out together: {Rate.of(right)}"
    )


def measure() -> None:
    photos()
    counts()
    header = "Set", "Objects", "Default", "SVM", "Network", "Unwhitened", "SVM, no sizes", "Unknown"
    more = "Unknown, class left out", "Rand index", "Groups by silhouette"
    print_table(
        "Cross-validation and grouping", (*header, *more), [_set_row(name) for name in SETS]
    )
    _single_splits()
    _by_drawer()
