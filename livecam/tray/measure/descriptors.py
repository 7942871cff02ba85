"""The numbers that objects are grouped and classified by, in families."""

from collections.abc import Collection, Iterable

import cv2
import numpy as np

from livecam.errors import UsageError
from livecam.imaging.images import LUMA, Doubles, Floats, Image
from livecam.runtime.jit import kernel
from livecam.tray.measure import geometry
from livecam.tray.measure.geometry import MEASURES, measures
from livecam.tray.segment.blobs import Blob

SIZE, SHAPE, COLOR, PROFILE, OTHER = "size", "shape", "color", "profile", "other"
FAMILIES = SIZE, SHAPE, COLOR, PROFILE
_HARMONICS = range(2, 9)
_FORM = (
    *(f"Lobes{n}" for n in _HARMONICS),
    *(
        "LobesFine",
        "HullRoundness",
        "RectangleFill",
        "TriangleFill",
        "QuadrangleFill",
        "Dent",
        "InnerInk",
        "OpenEdge",
    ),
)
_TONES = (
    *("Red", "Green", "Blue", "RedOverGreen", "BlueOverGreen"),
    *("ToneSpread", "ToneLow", "ToneHigh", "TintSpread", "RimTone", "Grain"),
)
FAMILY_OF = {
    **{name: SIZE if power else SHAPE for name, power in MEASURES.items()},
    **dict.fromkeys(_FORM, SHAPE),
    **dict.fromkeys(_TONES, COLOR),
    **dict.fromkeys(geometry.PROFILE_NAMES, PROFILE),
}
"""Any other column of a table is of the family OTHER."""
_ANGLES = np.linspace(-np.pi, np.pi, 64, endpoint=False)


def checked_families(features: Iterable[str] | None) -> list[str]:
    if features is None:
        return [SIZE, SHAPE, COLOR, OTHER]
    names = features.split(",") if isinstance(features, str) else features
    families = [name.strip().lower().replace("colour", "color") for name in names]
    if not families or set(families) - set(FAMILIES):
        raise UsageError(f"features must be some of {', '.join(FAMILIES)}, not {features!r}")
    return families


def describe(crop: Image, blob: Blob, unit: float, families: Collection[str]) -> dict[str, float]:
    """The 16 measures, and all of the families asked for."""
    values = measures(blob, unit)
    if SHAPE in families:
        values.update(zip(_FORM, _form(blob), strict=True))
    if COLOR in families:
        values.update(zip(_TONES, _tones(crop, blob), strict=True))
    if PROFILE in families:
        values.update(
            zip(geometry.PROFILE_NAMES, geometry.profile(geometry.upright(blob)), strict=True)
        )
    return values


def _form(blob: Blob) -> list[float]:
    """With the object stretched round, all triangles are alike, and so are all rectangles."""
    lengths, axes = np.linalg.eigh(blob.spread)
    points = ((blob.outline[:, 0] - blob.centre) @ (axes / np.sqrt(lengths)) / 2).astype(np.float32)
    hull = cv2.convexHull(points)
    area = cv2.contourArea(hull)
    edge = cv2.arcLength(hull, True)
    if area < 0.1:  # A line of pixels.
        return [0.0] * len(_FORM)
    angles = np.arctan2(points[:, 1], points[:, 0])
    radii = np.interp(_ANGLES, angles, np.hypot(*points.T), period=2 * np.pi)
    lobes = np.abs(np.fft.rfft(radii)) / radii.sum() * 2
    return [
        *np.sqrt(lobes[_HARMONICS]),
        float(np.sqrt(np.linalg.norm(lobes[_HARMONICS[-1] + 1 :]))),
        4 * np.pi * area / edge**2,
        area / np.prod(cv2.minAreaRect(hull)[1]),
        *(inner / area for inner in _largest_within(np.ascontiguousarray(hull[:, 0]))),
        (blob.dent / blob.width) ** 0.5,
        *_strokes(blob),
    ]


@kernel
def _largest_within(hull: Floats) -> tuple[float, float]:
    """The areas of the largest triangle and the largest quadrangle."""
    triangle = quadrangle = 0.0
    for i in range(len(hull)):
        for j in range(i):
            x = hull[j, 0] - hull[i, 0]
            y = hull[j, 1] - hull[i, 1]
            left = 0.0
            right = 0.0
            for k in range(len(hull)):
                area = (x * (hull[k, 1] - hull[i, 1]) - y * (hull[k, 0] - hull[i, 0])) / 2
                left, right = max(left, area), max(right, -area)
            triangle = max(triangle, left, right)
            quadrangle = max(quadrangle, left + right)
    return triangle, quadrangle


def _strokes(blob: Blob) -> tuple[float, float]:
    """For a drawing, how much of its ink lies well inside, and how much of its edge has none."""
    if blob.ink is None:
        return 0.0, 0.0
    depth = cv2.distanceTransform(np.pad(blob.mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    pen = cv2.distanceTransform(np.pad(blob.ink, 1), cv2.DIST_L2, 5).max()
    x, y = blob.outline[:, 0].T
    return (depth[blob.ink > 0] > 2 * pen + 1).mean() ** 0.5, (blob.ink[y, x] == 0).mean() ** 0.5


def _tones(crop: Image, blob: Blob) -> list[float]:
    inner = blob.inside
    core = blob.eroded(1 + int(blob.width / 6))
    pixels = crop[inner].astype(np.float32)
    grey = crop.astype(np.float32) @ np.array(LUMA, np.float32)
    (blue, green, red) = pixels.mean(axis=0)
    tones = np.sort(grey[inner])
    low, middle, high = tones[len(tones) * np.array([1, 5, 9]) // 10]
    rim = tones.mean() - grey[core].mean() if core.any() else 0.0
    grain = np.abs(cv2.Laplacian(grey, -1))[core if core.any() else inner].mean()
    tint = (pixels[:, 0] - pixels[:, 1]).std()
    hues = red, green, blue, red - green, blue - green
    return [*map(float, (*hues, tones.std(), middle - low, high - middle, tint, rim, grain))]


def as_features(names: list[str], values: Doubles) -> Doubles:
    """Sizes vary by factors, so they are compared as logarithms of a length."""
    features = values.astype(np.float64)
    for column, name in enumerate(names):
        if power := MEASURES.get(name):
            features[:, column] = np.log(features[:, column]) / power
    return features
