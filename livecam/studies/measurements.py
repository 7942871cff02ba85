"""`study`: what clustering and PCA do to one picture, and to the name of its machine."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from livecam.color import choosing, palettes
from livecam.color.indexed import Indexed, indexed_bytes, opaque
from livecam.color.methods import hierarchy
from livecam.color.palettes import Quantization, mean_error, psnr, quantized_with
from livecam.color.pca import PcaCompressor
from livecam.color.stills import quantize_still
from livecam.errors import UsageError
from livecam.imaging.images import Colors, Doubles, Image, jpeg_bytes, shrunk, size_of
from livecam.machines.detector import Detector
from livecam.machines.machine import ClassicVerdict, classic_verdict
from livecam.options import Method, PaletteOptions
from livecam.runtime.text import counted
from livecam.runtime.threads import parallel_map
from livecam.sources.pictures import read_picture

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
    count: int = 0
    """Of colours or of components."""
    size: int = 0
    """In bytes, as an indexed PNG or a JPEG."""
    verdict: str = ""
    """The default detector's."""
    names: tuple[str, ...] = ()
    """Of the machines that have one."""

    @property
    def psnr(self) -> float:
        return psnr(self.error)

    @property
    def classic(self) -> ClassicVerdict:
        return classic_verdict(self.quantization.palette)


@dataclass(frozen=True, eq=False)
class MergeTree:
    """The top of the bottom-up clustering, whose leaves are the colours of a palette."""

    leaves: Colors
    linkage: Doubles
    """As SciPy lays it out. A merge's height is the RMS error that it adds."""


@dataclass(frozen=True, eq=False)
class Enough:
    """The first version from which on each aim is met; None if not even the last meets it."""

    for_quality: Version | None
    for_names: Version | None
    last: Version


@dataclass(frozen=True, eq=False)
class Study:
    path: Path
    full_size: tuple[int, int]
    options: PaletteOptions
    original: Version
    by_count: list[Version]
    by_method: list[Version]
    by_components: list[Version]
    silhouettes: list[choosing.Silhouette]
    elbow: dict[int, float]
    merge_tree: MergeTree
    variance_kept: Doubles
    """For each channel and each number of components."""

    @property
    def enough_colors(self) -> Enough:
        return self._enough(self.by_count)

    @property
    def enough_components(self) -> Enough:
        return self._enough(self.by_components)

    def has_lost_a_name(self, version: Version) -> bool:
        return bool(Counter(self.original.names) - Counter(version.names))

    def _enough(self, versions: list[Version]) -> Enough:
        def from_here_on(holds: Callable[[Version], bool]) -> Version | None:
            good = list(takewhile(holds, reversed(versions)))
            return good[-1] if good else None

        for_quality = from_here_on(lambda version: version.psnr >= self.options.quality)
        for_names = from_here_on(lambda version: not self.has_lost_a_name(version))
        return Enough(for_quality, for_names if self.original.names else None, versions[-1])

    @property
    def best_silhouette(self) -> choosing.Silhouette:
        return max(self.silhouettes, key=lambda one: one.average)


def measure(path: Path, options: PaletteOptions, detector: Detector | None) -> Study:
    full = read_picture(path)
    image = shrunk(full, LONGEST_SIDE)
    if options.use_palette is not None:
        raise UsageError("a study compares fitted palettes, so it takes no --use-palette")
    chosen = quantize_still(image, options)
    count = options.colors if isinstance(options.colors, int) else max(2, len(chosen.palette))
    options = replace(options, colors=count)
    for method in Method:  # The times that follow are then without the loading of kernels.
        palettes.fit_palette(shrunk(image, 32), 2, replace(options, method=method))
    groups = (
        [Version("Original", image, chosen, 0.0, 0.0)],
        [_clustered(f"{k} colours", image, k, options) for k in sorted({*COUNTS, count})],
        [_clustered(m.value, image, count, replace(options, method=m)) for m in Method],
        [_compressed(image, components, options) for components in COMPONENTS],
    )
    (original,), *versions = (list(parallel_map(lambda v: _judged(v, detector), g)) for g in groups)
    silhouettes = choosing.silhouettes(image, options)
    elbow = {
        s.count: mean_error(image, quantized_with(image, s.palette).image) for s in silhouettes
    }
    by_count, by_method, by_components = versions
    return Study(
        path,
        size_of(full),
        options,
        original,
        by_count,
        by_method,
        by_components,
        silhouettes,
        elbow,
        _merge_tree(*hierarchy.histogram(palettes.sampled(image, options).T)),
        _variance_kept(image),
    )


def _merge_tree(cells: Doubles, weights: Doubles) -> MergeTree:
    groups = hierarchy.bottom_up(cells, weights, wanted=24)
    leaves = hierarchy.means(cells, weights, groups)
    sizes = np.bincount(groups, weights).astype(float)
    nodes = list(range(len(leaves)))
    counts = [1] * len(leaves)
    linkage = []
    for kept, merged, cost in hierarchy.ward_tree(leaves, sizes):
        first, second = nodes[int(kept)], nodes[int(merged)]
        nodes[int(kept)] = len(counts)
        counts.append(counts[first] + counts[second])
        linkage.append((first, second, np.sqrt(cost / sizes.sum()), counts[-1]))
    return MergeTree(np.rint(leaves).astype(np.uint8), np.array(linkage, float))


def _clustered(title: str, image: Image, count: int, options: PaletteOptions) -> Version:
    began = time.perf_counter()
    result = quantize_still(image, replace(options, colors=count))
    taken = 1000 * (time.perf_counter() - began)
    return Version(title, result.image, result, mean_error(image, result.image), taken, count)


def _compressed(image: Image, components: int, options: PaletteOptions) -> Version:
    began = time.perf_counter()
    result = PcaCompressor(components).compress(image)
    taken = 1000 * (time.perf_counter() - began)
    quantization = quantize_still(result, options)
    title = counted(components, "component")
    return Version(title, result, quantization, mean_error(image, result), taken, components)


def encoded(version: Version) -> bytes:
    result = version.quantization
    if version.image is result.image:
        return indexed_bytes(Indexed(result.labels, opaque(result.palette)), "png")
    return jpeg_bytes(version.image)


def _judged(version: Version, detector: Detector | None) -> Version:
    machines = detector.identify(version.image) if detector else []
    verdict = ", ".join(f"{m.label} {m.confidence:.0%}" if m.brand else m.label for m in machines)
    return replace(
        version,
        size=len(encoded(version)),
        verdict=verdict or ("no machine" if detector else "not available"),
        names=tuple(sorted(machine.label for machine in machines if machine.brand)),
    )


def _variance_kept(image: Image) -> Doubles:
    """As `PcaCompressor` counts it, by the eigenvalues of each channel's smaller Gram matrix."""
    axes = (2, 0, 1) if image.shape[0] < image.shape[1] else (2, 1, 0)
    planes = image.transpose(axes).astype(float)
    energies = np.linalg.eigvalsh(planes @ planes.transpose(0, 2, 1))[:, ::-1]
    residuals = energies.sum(axis=1, keepdims=True) - energies.cumsum(axis=1)[:, : max(COMPONENTS)]
    variances = np.maximum(planes.var(axis=(1, 2)) * planes[0].size, 1.0)
    return np.asarray((1 - residuals / variances[:, None]).clip(0, 1))
