"""`study`: what clustering and PCA do to one picture, and to the name of its machine."""

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from livecam.color import choosing, palettes, stills
from livecam.color.methods import hierarchy
from livecam.color.pca import PcaCompressor
from livecam.color.quantization import Quantization, mean_error, psnr
from livecam.color.recipe import Recipe
from livecam.color.transparency import Indexed, opaque
from livecam.errors import UsageError, WeightsError
from livecam.images import Doubles, Image, shrunk, size_of
from livecam.machines.classic import ClassicVerdict, classic_verdict
from livecam.machines.detector import Detector
from livecam.options import Method, from_options
from livecam.sinks.indexed import indexed_bytes
from livecam.sinks.pictures import jpeg_bytes
from livecam.sinks.target import Target
from livecam.sources.folders import PathLike
from livecam.sources.pictures import read_picture
from livecam.threads import in_order

LONGEST_SIDE = 1280
COUNTS = 2, 3, 4, 7, 12, 16, 32, 64
COMPONENTS = 1, 2, 3, 5, 8, 14, 20, 30, 45, 60

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Version:
    """The picture after one treatment."""

    title: str
    image: Image
    quantization: Quantization
    """For PCA, of the result at the chosen k; the classic rule reads its palette."""
    error: float
    milliseconds: float
    size: int = 0
    """In bytes, as an indexed PNG or a JPEG."""
    verdict: str = ""
    """The default detector's."""
    names: tuple[str, ...] = ()

    @property
    def psnr(self) -> float:
        return psnr(self.error)

    @property
    def classic(self) -> ClassicVerdict:
        return classic_verdict(self.quantization.palette)


@dataclass(frozen=True, eq=False)
class Study:
    path: Path
    full_size: tuple[int, int]
    recipe: Recipe
    original: Version
    by_count: list[Version]
    by_method: list[Version]
    by_components: list[Version]
    silhouettes: list[choosing.Silhouette]
    elbow: dict[int, float]
    histogram: tuple[Doubles, Doubles]
    variance_kept: Doubles
    """For each channel and each number of components."""


def study(
    picture: PathLike,
    output: PathLike,
    *,
    force: bool = False,
    model: PathLike | None = None,
    brands: Any = (),
    liveries: PathLike | None = None,
    weights: PathLike | None = None,
    **options: Any,
) -> Study:
    """Write the page. `options` are the fields of `Recipe`."""
    from livecam.reports.study import study_page

    path, recipe = Path(picture), from_options(Recipe, "study", options)
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"cannot save a study as {output}: use .html")
    with Target(Path(output), force, [path]) as target:
        try:
            detector = Detector.load(model, brands, liveries, weights)
        except WeightsError as error:
            log.warning("No machines will be found or named: %s", error)
            detector = None
        result = _studied(path, recipe, detector)
        target.write(study_page(result))
    return result


def _studied(path: Path, recipe: Recipe, detector: Detector | None) -> Study:
    full = read_picture(path)
    image = shrunk(full, LONGEST_SIDE)
    chosen = stills.painted_with(image, choosing.choose_palette(image, recipe))
    count = recipe.colors if isinstance(recipe.colors, int) else max(2, len(chosen.palette))
    recipe = replace(recipe, colors=count)
    for method in Method:  # The times that follow are then without the loading of kernels.
        palettes.fit_palette(shrunk(image, 32), 2, replace(recipe, method=method))
    groups = (
        [Version("Original", image, chosen, 0.0, 0.0)],
        [_clustered(f"{k} colours", image, k, recipe) for k in sorted({*COUNTS, count})],
        [_clustered(m.value, image, count, replace(recipe, method=m)) for m in Method],
        [_compressed(image, components, recipe) for components in COMPONENTS],
    )
    (original,), *versions = (list(in_order(lambda v: _judged(v, detector), g)) for g in groups)
    silhouettes = choosing.silhouettes(image, recipe)
    elbow = {
        s.count: mean_error(image, stills.painted_with(image, s.palette).image) for s in silhouettes
    }
    histogram = hierarchy.histogram(palettes.sampled(image, recipe).T)
    by_count, by_method, by_components = versions
    return Study(
        *(path, size_of(full), recipe, original, by_count, by_method, by_components),
        *(silhouettes, elbow, histogram, _variance_kept(image)),
    )


def _clustered(title: str, image: Image, count: int, recipe: Recipe) -> Version:
    began = time.perf_counter()
    result = stills.painted_with(image, palettes.fit_palette(image, count, recipe))
    taken = 1000 * (time.perf_counter() - began)
    return Version(title, result.image, result, mean_error(image, result.image), taken)


def _compressed(image: Image, components: int, recipe: Recipe) -> Version:
    began = time.perf_counter()
    result = PcaCompressor(components).compress(image)
    taken = 1000 * (time.perf_counter() - began)
    quantization = stills.painted_with(result, choosing.choose_palette(result, recipe))
    title = f"{components} component{'s' * (components > 1)}"
    return Version(title, result, quantization, mean_error(image, result), taken)


def encoded(version: Version) -> bytes:
    result = version.quantization
    if version.image is result.image:
        return indexed_bytes(Indexed(result.labels, opaque(result.palette)), "png")
    return jpeg_bytes(version.image)


def _judged(version: Version, detector: Detector | None) -> Version:
    machines = detector.identify(version.image) if detector else []
    verdict = ", ".join(m.label + f" {m.confidence:.0%}" * bool(m.brand) for m in machines)
    return replace(
        version,
        size=len(encoded(version)),
        verdict=verdict or ("no machine" if detector else "not available"),
        names=tuple(sorted(machine.label for machine in machines)),
    )


def _variance_kept(image: Image) -> Doubles:
    """As `PcaCompressor` counts it, by the eigenvalues of each channel's smaller Gram matrix."""
    planes = image.transpose((2, 0, 1) if image.shape[0] < image.shape[1] else (2, 1, 0)).astype(
        float
    )
    energies = np.linalg.eigvalsh(planes @ planes.transpose(0, 2, 1))[:, ::-1]
    residuals = energies.sum(axis=1, keepdims=True) - energies.cumsum(axis=1)[:, : max(COMPONENTS)]
    variances = np.maximum(planes.var(axis=(1, 2)) * planes[0].size, 1.0)
    return np.asarray((1 - residuals / variances[:, None]).clip(0, 1))
