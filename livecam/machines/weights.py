"""The ImageNet network's weights: pinned by checksum, downloaded once."""

import hashlib
import logging
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

from livecam.errors import WeightsError, reason

REPOSITORY = "timm/mobilenetv3_large_100.ra_in1k"
FILE_NAME = "model.safetensors"
SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
URL = f"https://huggingface.co/{REPOSITORY}/resolve/main/{FILE_NAME}"
_REMEDY = f"save {URL} in a folder and name that with --weights or LIVECAM_WEIGHTS"

log = logging.getLogger(__name__)


def read_weights(folder: Path | None = None) -> bytes:
    """The safetensors file from `folder`, LIVECAM_WEIGHTS or the cache, which is filled once."""
    named = folder or os.environ.get("LIVECAM_WEIGHTS")
    if named:
        return _verified(Path(named) / FILE_NAME)
    cached = platformdirs.user_cache_path("livecam") / FILE_NAME
    try:
        return _verified(cached)
    except WeightsError:
        return _download(cached)


def _verified(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise WeightsError(f"cannot read {path} ({reason(error)}): {_REMEDY}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise WeightsError(f"{path} is damaged or holds another network: {_REMEDY}")
    return content


def _download(cached: Path) -> bytes:
    from huggingface_hub import hf_hub_download

    log.info("Downloading the detector's weights (22 MB, once)")
    # The hub retries and warns at length; our one line says what matters.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = Path(hf_hub_download(REPOSITORY, FILE_NAME, local_dir=folder))
        except Exception as error:  # The hub lets its HTTP client's own errors through.
            cause = type(error).__name__
            raise WeightsError(f"cannot download the weights ({cause}): {_REMEDY}") from error
        content = _verified(path)
        try:
            cached.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, cached)
        except OSError as error:
            log.warning("cannot keep the weights in %s (%s)", cached.parent, reason(error))
    return content
