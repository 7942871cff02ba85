"""Fit the regression behind `-k auto`, on farm photos of three folds out of five."""

import cv2
import numpy as np

import livecam
from livecam.color import count_model
from livecam.color.palettes import mean_error, psnr
from livecam.machines.training.photos import read_folder, split_by_source
from livecam.runtime.threads import parallel_map
from scripts.reference import data_folder

COUNTS = 2, 4, 8, 16, 32, 64, 128, 256
FITTED_FOLDS = 0, 1, 2


def photos(fitted: bool) -> list:
    everything = read_folder(data_folder() / "farm")
    pairs = zip(everything, split_by_source(everything), strict=True)
    return [photo.path for photo, fold in pairs if (fold in FITTED_FOLDS) == fitted]


def _examples(path) -> list[tuple[np.ndarray, int]]:
    """Each count is the answer for the quality that it reaches."""
    image = cv2.imread(str(path))
    reached = [psnr(mean_error(image, livecam.quantize(image, k).image)) for k in COUNTS]
    pairs = zip(reached, COUNTS, strict=True)
    return [(count_model.statistics(image, quality), k) for quality, k in pairs if quality < 45]


def main() -> None:
    examples = [example for some in parallel_map(_examples, photos(True)[::4]) for example in some]
    rows, counts = map(np.array, zip(*examples, strict=True))
    blank = count_model.CountModel([0.0] * count_model.STATISTICS)
    count_model.BUILT_IN.write_bytes(blank.refitted(rows, counts, 0.1).to_bytes())


if __name__ == "__main__":
    main()
