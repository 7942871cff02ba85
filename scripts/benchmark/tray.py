"""Counting and measuring, beside the usual recipe in scikit-image."""

import cv2
import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation
from skimage import measure as regions

from livecam import tray
from livecam.cli.console import print_table
from scripts.benchmark import tools
from scripts.reference import data_folder

RICE = "grains/rice_scattered/rice_{}.jpg".format
PICTURES = (
    *((RICE(114), 1), (RICE(205), 1), (RICE(114), 4)),
    *(("trays/soybeans_04.jpg", 2.23), ("trays/sorghum_24.jpg", 2.92)),
)
PROPERTIES = "area", "perimeter", "axis_major_length", "axis_minor_length", "area_convex", "extent"


def ours(image: np.ndarray) -> int:
    return len([one.measures for one in tray.count(image).objects])


def scikit_image(image: np.ndarray) -> int:
    """Otsu's threshold, a watershed from the peaks of the distance, and region properties."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    mask = grey > filters.threshold_otsu(grey)
    depth = ndimage.distance_transform_edt(mask)
    seeds = np.zeros(mask.shape, int)
    peaks = feature.peak_local_max(depth, min_distance=len(image) // 100)
    seeds[tuple(peaks.T)] = 1 + np.arange(len(peaks))
    labels = segmentation.watershed(-depth, seeds, mask=mask)
    return len(regions.regionprops_table(labels, properties=PROPERTIES)["area"])


def measure() -> None:
    rows = []
    for name, zoom in PICTURES:
        image = cv2.resize(cv2.imread(str(data_folder() / name)), None, fx=zoom, fy=zoom)
        cells = (
            f"{way(image)} in {tools.best_milliseconds(way, image):.0f} ms"
            for way in (ours, scikit_image)
        )
        rows.append((name, f"{image.size / 3e6:.1f}", *cells))
    print_table(
        "Counting and measuring", ("Picture", "Megapixels", "livecam", "scikit-image"), rows
    )
    beans = data_folder() / "beans/Dry_Bean_Dataset.csv"
    for command in ("group", "evaluate"):
        seconds = tools.seconds([*tools.LIVECAM, "tray", command, beans])
        print(f"tray {command} on the bean table: {seconds:.0f} s")
