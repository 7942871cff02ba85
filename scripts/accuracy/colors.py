"""`-k auto` against exhaustive search, and the face count."""

import csv
from itertools import count
from unittest.mock import patch

import cv2
import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.color import choosing, count_model
from livecam.machines.training.evaluation import Rate
from livecam.options import COLORS
from livecam.runtime.threads import parallel_map
from scripts.reference import data_folder
from scripts.training.color_counts import photos


def _fewest(image: np.ndarray, quality: float) -> int:
    reaches = (
        k
        for k in count(2)
        if cv2.PSNR(image, livecam.quantize(image, k).image) >= quality or k == COLORS.high
    )
    return next(reaches)


def auto_row(title: str, paths: list, quality: float) -> tuple:
    images = [cv2.imread(str(path)) for path in paths]
    fewest = np.array(list(parallel_map(lambda image: _fewest(image, quality), images)))
    predicted = [count_model.built_in().predict(image, quality) for image in images]
    with patch.object(choosing, "fit_palette", wraps=choosing.fit_palette) as fit:
        chosen = [len(livecam.quantize(image, "auto", quality=quality).palette) for image in images]
    near = (
        Rate.of(np.abs(ks - fewest) <= np.maximum(2, fewest / 10)) for ks in (predicted, chosen)
    )
    return title, quality, int(np.median(fewest)), *near, f"{fit.call_count / len(images):.1f}"


def _faces() -> None:
    with (data_folder() / "faces/counts.csv").open() as file:
        known = {row["file"]: int(row["faces"]) for row in csv.DictReader(file)}
    results = livecam.process(data_folder() / "faces", detector="off", effects="faces")
    found = {result.frame.picture.name: len(result.marks.faces) for result in results}
    webcam = livecam.process(
        data_folder() / "video/signer_webcam.mkv", detector="off", effects="faces"
    )
    rows = [(name, known[name], found[name]) for name in known]
    rows.append(("In all", sum(known.values()), sum(found.values())))
    rows.append(
        ("Webcam frames with one face", "", Rate.of(len(r.marks.faces) == 1 for r in webcam))
    )
    print_table("Faces", ("Picture", "Known", "Found"), rows)


def measure() -> None:
    sets = {
        "Kodak": sorted((data_folder() / "kodak").glob("*.png")),
        "Farm, other sources": photos(False)[::6],
    }
    rows = [
        auto_row(title, paths, quality) for title, paths in sets.items() for quality in (26, 30, 33)
    ]
    header = "Pictures", "dB", "Median k", "Prediction near", "Choice near", "Fits"
    print_table("-k auto: within 2 colours or 10% of exhaustive search", header, rows)
    _faces()
