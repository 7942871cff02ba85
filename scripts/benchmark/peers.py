"""Other quantizers, each from a BGR frame to a full quantized frame, as fast as we can make it."""

from collections.abc import Callable

import cv2
import faiss
import imagequant
import numpy as np
import PIL.Image
from sklearn.cluster import MiniBatchKMeans

import livecam

Method = Callable[[np.ndarray], np.ndarray]


def _pixels(image: np.ndarray) -> np.ndarray:
    return image.reshape(-1, 3).astype(np.float32)


def _batch(image: np.ndarray) -> np.ndarray:
    step = max(1, int((image.size / 3 / 4096) ** 0.5))
    return _pixels(image[::step, ::step])


def _painted(centres: np.ndarray, labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.rint(centres).astype(np.uint8).take(labels.ravel(), axis=0).reshape(like.shape)


def ours(colors: int) -> Method:
    quantizer = livecam.Quantizer(colors)
    return lambda image: quantizer.quantize(image).image


def pillow(colors: int) -> Method:
    octree = PIL.Image.Quantize.FASTOCTREE
    return lambda image: np.asarray(
        PIL.Image.fromarray(image).quantize(colors, octree).convert("RGB")
    )


def pillow_warm(colors: int) -> Method:
    """It keeps the first frame's palette, so it fits nothing, and follows no change of scene."""
    palettes = []

    def quantize(image: np.ndarray) -> np.ndarray:
        picture = PIL.Image.fromarray(image)
        if not palettes:
            palettes.append(picture.quantize(colors, PIL.Image.Quantize.FASTOCTREE))
        quantized = picture.quantize(palette=palettes[0], dither=PIL.Image.Dither.NONE)
        return np.asarray(quantized.convert("RGB"))

    return quantize


def scikit_learn(colors: int) -> Method:
    model = MiniBatchKMeans(colors, n_init=1, random_state=0)

    def quantize(image: np.ndarray) -> np.ndarray:
        model.partial_fit(_batch(image))
        return _painted(model.cluster_centers_, model.predict(_pixels(image)), image)

    return quantize


def faiss_kmeans(colors: int) -> Method:
    model = faiss.Kmeans(3, colors, niter=3, min_points_per_centroid=1)

    def quantize(image: np.ndarray) -> np.ndarray:
        model.train(_batch(image), init_centroids=model.centroids)
        return _painted(model.centroids, model.assign(_pixels(image))[1], image)

    return quantize


def opencv(colors: int) -> Method:
    def quantize(image: np.ndarray) -> np.ndarray:
        stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 10, 1.0
        _, labels, centres = cv2.kmeans(
            _pixels(image), colors, None, stop, 1, cv2.KMEANS_PP_CENTERS
        )
        return _painted(centres, labels, image)

    return quantize


def libimagequant(colors: int) -> Method:
    def quantize(image: np.ndarray) -> np.ndarray:
        rgba = cv2.cvtColor(image, cv2.COLOR_BGR2BGRA).tobytes()
        labels, palette = imagequant.quantize_raw_rgba_bytes(rgba, *image.shape[1::-1], 0.0, colors)
        return _painted(np.reshape(palette, (-1, 4))[:, :3], np.frombuffer(labels, np.uint8), image)

    return quantize


WARM_PILLOW = "Pillow, warm"
# With the number of frames that each is timed on.
PEERS = {
    "Pillow": (pillow, 30),
    WARM_PILLOW: (pillow_warm, 30),
    "scikit-learn": (scikit_learn, 15),
    "faiss": (faiss_kmeans, 8),
    "cv2.kmeans": (opencv, 1),
    "libimagequant": (libimagequant, 1),
}
