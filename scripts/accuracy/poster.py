"""The poster style beside the plain one, at k=7, on material that it was not tuned on."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import livecam
from livecam.cli.console import print_table
from livecam.imaging.change import CutDetector, thumbnail
from livecam.options import PipelineOptions, Style
from livecam.runtime.threads import parallel_map
from livecam.sources.pictures import read_picture
from scripts.reference import data_folder, farm_photos, is_wild

# A jump: a colour with a hundredth of the frame is this far, in RGB, from its match a frame before.
JUMP_LEVELS = 10
_TO_LMS = np.array([[0.0514, 0.5363, 0.4122], [0.1074, 0.6807, 0.2119], [0.63, 0.2817, 0.0883]])
_TO_AB = np.array([[1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def chroma_error(result) -> float:
    """In Oklab, on the most colourful 15% of the largest machine's box."""
    left, top, right, bottom = result.machines[0].box
    original, shown = (_ab(x[top:bottom, left:right]) for x in (result.frame.image, result.image))
    chroma = np.hypot(*original.T)
    return np.hypot(*(original - shown)[chroma >= np.quantile(chroma, 0.85)].T).mean()


def _ab(image):
    levels = image.reshape(-1, 3) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    return np.cbrt(light @ _TO_LMS.T) @ _TO_AB.T


def patches(result) -> int:
    masks = ((result.labels == label).view(np.uint8) for label in range(len(result.palette)))
    return sum(cv2.connectedComponents(mask, connectivity=4)[0] - 1 for mask in masks)


def is_jump(before, after) -> bool:
    distances = np.linalg.norm(before.palette[:, None].astype(float) - after.palette, axis=2)
    rows, columns = linear_sum_assignment(distances**2)
    return bool(
        (distances[rows, columns] > JUMP_LEVELS)[after.quantization.shares[columns] > 0.01].any()
    )


def _pipeline(style):
    return livecam.Pipeline.with_tracker(PipelineOptions(style=style), None)


def photo_figures(image, machines) -> list:
    """Chroma error and patches, for each style."""
    results = (_pipeline(style).colored(livecam.Frame(image, 0), machines) for style in Style)
    return [(chroma_error(result), patches(result)) for result in results]


def clip_figures(frames_and_machines: list) -> list:
    """The same on every tenth frame, then the clip's bytes and its jumps away from cuts."""
    figures = []
    for style in Style:
        pipeline, cuts, before = _pipeline(style), CutDetector(), None
        errors, counts, jumps = [], [], 0
        with tempfile.TemporaryDirectory() as folder:
            with livecam.ClipWriter(Path(folder, "clip.mp4")) as clip:
                for frame, machines in frames_and_machines:
                    result = pipeline.colored(frame, machines)
                    clip.write(result.image, frame)
                    if before:
                        small = (thumbnail(one.frame.image) for one in (before, result))
                        is_cut = cuts.is_cut(np.median(cv2.absdiff(*small)))
                        jumps += is_jump(before, result) and not is_cut
                    if frame.index % 10 == 0:
                        counts.append(patches(result))
                        errors += [chroma_error(result)] if machines else []
                    before = result
            size = Path(folder, "clip.mp4").stat().st_size
        figures.append((np.mean(errors) if errors else np.nan, np.mean(counts), size, jumps))
    return figures


def _photo(photo):
    image = read_picture(photo.path)
    machines = livecam.identify(image)
    return photo_figures(image, machines) if machines else None


def measure() -> None:
    photos = [one for one in farm_photos() if is_wild(one) and one.name != "none"][::4]
    poster, plain = np.array(list(filter(None, parallel_map(_photo, photos)))).transpose(1, 0, 2)
    rows = [
        (f"{len(poster)} photos, {title}", *(f"{x:.2f}" for x in ratios), "", "")
        for title, ratios in (
            ("of the sums", poster.sum(axis=0) / plain.sum(axis=0)),
            ("median", np.median(poster / plain, axis=0)),
        )
    ]
    clips = sorted((data_folder() / "farm/wild/clips").iterdir())
    for path in [*clips, data_folder() / "video/bikes_scene_cuts.mp4"]:
        found = livecam.process(path, duration=12, style="plain")
        poster, plain = np.array(clip_figures([(one.frame, one.machines) for one in found]))
        ratios = (f"{x:.2f}".replace("nan", "") for x in poster[:3] / plain[:3])
        rows.append((path.stem, *ratios, f"{poster[3]:.0f} / {plain[3]:.0f}"))
    header = "", "Chroma error", "Patches", "Clip's size", "Jumps, poster / plain"
    print_table("Poster over plain", header, rows)
