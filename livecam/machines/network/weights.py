"""The pretrained models' weights: pinned by revision and checksum, and downloaded once."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from livecam.errors import WeightsError, reason
from livecam.runtime.progress import Progress, logged_progress

CHUNK_BYTES = 1 << 20


# A hub that can be reached answers well within this, and a start without one must not hang.
CONNECT_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Weights:
    """One file on the Hugging Face hub, or the parts of it that are needed."""

    title: str
    repository: str
    revision: str
    file: str
    spans: tuple[range, ...]
    """The bytes that are needed. The last span ends with the file."""
    sha256: str
    """Of those bytes."""
    saved_as: str
    """Where they are kept, end to end, within a weights folder."""

    @property
    def size(self) -> int:
        return sum(map(len, self.spans))

    def path_in(self, folder: Path) -> Path:
        """The hub's whole file will do in place of its parts."""
        path = folder / self.saved_as
        whole = path.with_name(self.file)
        return whole if os.path.isfile(whole) and not os.path.isfile(path) else path

    def chunks(self, path: Path) -> Iterator[bytes]:
        size = path.stat().st_size
        with path.open("rb") as file:
            for span in self.spans if size == self.spans[-1].stop else [range(size)]:
                file.seek(span.start)
                for start in span[::CHUNK_BYTES]:
                    yield file.read(min(CHUNK_BYTES, span.stop - start))

    def matches(self, path: Path) -> bool:
        digest = hashlib.sha256()
        for chunk in self.chunks(path):
            digest.update(chunk)
        return digest.hexdigest() == self.sha256


MOBILENET = Weights(
    "MobileNetV3",
    "timm/mobilenetv3_large_100.ra_in1k",
    "96f46a1c52932f27492dff66c72378eb99b443a7",
    "model.safetensors",
    (range(22_058_321),),
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
    "model.safetensors",
)
SIGLIP = Weights(
    "SigLIP 2",
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "model.safetensors",
    (range(49_024), range(1_129_264_008, 1_500_800_904)),  # The header and the vision tower.
    "6fe38e4e77df5f63da0f0ab0b38bacd10f13122921b8c28c7d2926ad9701c3d9",
    "siglip2-base-patch16-224/vision_tower.bin",
)
TEXT_DETECTOR = Weights(
    "PP-OCRv6's text detector",
    "PaddlePaddle/PP-OCRv6_small_det_onnx",
    "28fe5895c24fd108c19eb3e8479f4ab385fbfc62",
    "inference.onnx",
    (range(9_880_512),),
    "d73e0058b7a8086bbd57f3d10b8bcd4ff95363f67e06e2762b5e814fe9c9410e",
    "PP-OCRv6_small_det_onnx/inference.onnx",
)
TEXT_RECOGNIZER = Weights(
    "PP-OCRv6's text recognizer",
    "PaddlePaddle/PP-OCRv6_small_rec_onnx",
    "b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    "inference.onnx",
    (range(21_159_378),),
    "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
    "PP-OCRv6_small_rec_onnx/inference.onnx",
)


ALL_WEIGHTS = MOBILENET, SIGLIP, TEXT_DETECTOR, TEXT_RECOGNIZER


def cache_folder() -> Path:
    """The user's cache or, where that cannot be written, a folder that lasts for this run."""
    folder = platformdirs.user_cache_path("livecam")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return Path(_temporary_cache().name)
    return folder


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="livecam-", ignore_cleanup_errors=True)


class HubUnreachableError(WeightsError):
    """There is no use in asking for the other models either."""


def download(
    weights: Weights,
    folder: Path,
    progress: Progress = logged_progress,
    copy_of: Path | None = None,
) -> None:
    """Save the weights in a folder, from the hub or from a good copy."""
    from filelock import FileLock

    path = folder / weights.saved_as
    partial = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            there = weights.path_in(folder)
            if there.is_file() and weights.matches(there):  # Perhaps another process was quicker.
                return
            with partial.open("wb" if copy_of else "ab") as file:
                if copy_of:
                    file.writelines(weights.chunks(copy_of))
                else:
                    file.writelines(_with_progress(weights, file.tell(), progress))
            if not weights.matches(partial):
                partial.unlink()
                raise WeightsError(f"the download of {weights.title} has the wrong checksum")
            partial.replace(path)
    except OSError as error:
        raise WeightsError(f"cannot save {weights.title} in {folder}: {reason(error)}") from error


def _with_progress(weights: Weights, done: int, progress: Progress) -> Iterator[bytes]:
    chunks = _from_hub(weights, done)
    first = next(chunks, b"")  # Nothing is announced that the hub refuses.
    log.info("Downloading %s (%d MB, once)", weights.title, round(weights.size / 1e6))
    with progress(weights.title, weights.size - done) as advance:
        advance(len(first))
        yield first
        for chunk in chunks:
            yield chunk
            advance(len(chunk))


def _from_hub(weights: Weights, done: int) -> Iterator[bytes]:
    """The bytes after the first `done`."""
    for span in weights.spans:
        if rest := span[done:]:
            yield from _span_from_hub(weights, rest)
        done = max(0, done - len(span))


def _span_from_hub(weights: Weights, span: range) -> Iterator[bytes]:
    # The hub client's own downloader takes whole files only, retries for long when offline, and
    # adds telemetry and the user's token to each request. Its bare session does none of that.
    from huggingface_hub import constants, get_session, hf_hub_url

    url = hf_hub_url(weights.repository, weights.file, revision=weights.revision)
    headers = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
    patience = constants.HF_HUB_DOWNLOAD_TIMEOUT
    timeouts = CONNECT_SECONDS, patience, patience, patience
    failure = f"cannot download {weights.title}"
    try:
        with get_session().stream("GET", url, headers=headers, timeout=timeouts) as response:
            if not response.is_success:
                raise WeightsError(f"{failure} (the hub answered {response.status_code})")
            # A mirror may ignore the range, and send the file from its start.
            position = span.start if response.status_code == 206 else 0
            for chunk in response.iter_bytes(CHUNK_BYTES):
                yield chunk[max(0, span.start - position) : span.stop - position]
                position += len(chunk)
                if position >= span.stop:
                    return
    except WeightsError:
        raise
    except Exception as error:  # The hub's HTTP library, and so its errors, differ by version.
        raise HubUnreachableError(f"{failure} ({type(error).__name__})") from error
    raise WeightsError(f"{failure} (it was cut short)")


def save_weights(folder: Path | None, progress: Progress = logged_progress) -> list[str]:
    """Put every model into a folder or the cache, and return what went wrong."""
    cache = cache_folder()
    problems = []
    for weights in ALL_WEIGHTS:
        cached = weights.path_in(cache)
        try:
            usable = cached.is_file() and weights.matches(cached)
            download(weights, folder or cache, progress, cached if usable else None)
        except WeightsError as error:
            problems.append(str(error))
    return problems
