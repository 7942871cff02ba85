"""Fetching weights from the Hugging Face hub, so that an interrupted download resumes."""

import logging
from collections.abc import Iterator
from pathlib import Path

from livecam.errors import WeightsError, reason
from livecam.machines.network.weights import ALL_WEIGHTS, CHUNK_BYTES, Weights, cache_folder
from livecam.progress import Progress, logged_progress

# A hub that can be reached answers well within this, and a start without one must not hang.
CONNECT_SECONDS = 2.0

log = logging.getLogger(__name__)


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
    cache, problems = cache_folder(), []
    for weights in ALL_WEIGHTS:
        cached = weights.path_in(cache)
        try:
            usable = cached.is_file() and weights.matches(cached)
            download(weights, folder or cache, progress, cached if usable else None)
        except WeightsError as error:
            problems.append(str(error))
    return problems
