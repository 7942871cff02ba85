"""The networks that one folder of weights provides. Each is loaded when it is first needed."""

import hashlib
import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from livecam.errors import WeightsError, reason
from livecam.machines.network.mobilenet import MobileNet
from livecam.machines.network.ocr import TextReader
from livecam.machines.network.siglip import Embedder
from livecam.machines.network.weights import (
    ALL_WEIGHTS,
    MOBILENET,
    SIGLIP,
    TEXT_DETECTOR,
    TEXT_RECOGNIZER,
    HubUnreachableError,
    Weights,
    cache_folder,
    download,
)
from livecam.runtime.progress import Progress, logged_progress

_NO_LETTERING = "Lettering will not be read, so fewer machines will be named"
_EFFECT_OF_MISSING = {
    MOBILENET: "No machines will be found or named",
    SIGLIP: "Machines will be boxed but not named",
    TEXT_DETECTOR: _NO_LETTERING,
    TEXT_RECOGNIZER: _NO_LETTERING,
}

log = logging.getLogger(__name__)


class Models:
    """A named folder is only read. Without one, the cache is used, and filled from the hub."""

    def __init__(self, folder: Path | None = None) -> None:
        self.worker: Executor | None = None
        """Where the big models are to run, so that many callers need no more memory than one."""
        self._named = folder is not None
        self._folder = folder or cache_folder()
        self._problems: dict[Weights, str] = {}
        """Why each cannot be had. It is not tried again in this run."""
        self._networks: dict[Weights, Any] = {}
        self._seen: set[Weights] = set()
        self._told: set[str] = set()
        self.renew_locks()

    def renew_locks(self) -> None:
        self._fetching = threading.Lock()
        self._loading = {weights: threading.Lock() for weights in ALL_WEIGHTS}

    def path(self, weights: Weights) -> Path:
        return weights.path_in(self._folder)

    def has(self, *needed: Weights) -> bool:
        """This is asked for every frame, so a file that has been seen is not looked for again."""
        self._seen |= {one for one in {*needed} - self._seen if os.path.isfile(self.path(one))}
        return all(one in self._seen and not self.lacks(one) for one in needed)

    def lacks(self, weights: Weights) -> bool:
        """Weights that are still on their way are neither had nor lacking."""
        return weights in self._problems

    def fetch(self, progress: Progress = logged_progress) -> None:
        """Download what is not there yet. A failure is noted, not raised."""
        with self._fetching:
            wanted = [one for one in ALL_WEIGHTS if not self.has(one) and not self.lacks(one)]
            for index, weights in enumerate(wanted):
                try:
                    self._replace(weights, "is missing", progress)
                except HubUnreachableError as error:
                    self._problems |= dict.fromkeys(wanted[index:], str(error))
                    return
                except WeightsError as error:
                    self._problems[weights] = str(error)

    def fetch_in_background(self) -> None:
        """A download that the end of the program cuts short resumes in the next run."""

        def fetch_and_tell() -> None:
            self.fetch()
            self.tell_what_is_missing()

        threading.Thread(target=fetch_and_tell, name="livecam-download", daemon=True).start()

    def require(self, weights: Weights) -> None:
        if not self._is_usable(weights):
            raise WeightsError(self._explanation(weights))

    def tell_what_is_missing(self) -> None:
        """One warning, about the model that matters most."""
        worst = next(filter(self.lacks, ALL_WEIGHTS), None)
        is_worker = multiprocessing.parent_process() is not None  # Its parent has told already.
        if worst and _EFFECT_OF_MISSING[worst] not in self._told and not is_worker:
            self._told.add(_EFFECT_OF_MISSING[worst])
            log.warning("%s: %s", _EFFECT_OF_MISSING[worst], self._explanation(worst))

    @property
    def is_fetching(self) -> bool:
        return not all(self.has(one) or self.lacks(one) for one in ALL_WEIGHTS)

    def mobilenet(self) -> MobileNet | None:
        return self._network(MobileNet, MOBILENET)

    def embedder(self) -> Embedder | None:
        return self._network(Embedder, SIGLIP)

    def text_reader(self) -> TextReader | None:
        return self._network(TextReader, TEXT_DETECTOR, TEXT_RECOGNIZER)

    def _network[Network](self, load: Callable[..., Network], *needed: Weights) -> Network | None:
        key = needed[0]
        with self._loading[key]:
            if key not in self._networks and self.has(*needed):
                try:
                    if all(map(self._is_usable, needed)):
                        self._networks[key] = load(*map(self.path, needed))
                except WeightsError as error:
                    self._problems[key] = str(error)
                if key not in self._networks:
                    self.tell_what_is_missing()
            return self._networks.get(key)

    def _is_usable(self, weights: Weights) -> bool:
        try:
            if self.has(weights) and not _is_intact(weights, self.path(weights)):
                self._replace(weights, "is damaged or holds another network", logged_progress)
        except WeightsError as error:
            self._problems[weights] = str(error)
        return self.has(weights)

    def _replace(self, weights: Weights, fault: str, progress: Progress) -> None:
        if self._named:
            raise WeightsError(f"{self.path(weights)} {fault}")
        download(weights, self._folder, progress)

    def _explanation(self, weights: Weights) -> str:
        problem = self._problems.get(weights, f"{self.path(weights)} is missing")
        if self._named:
            return f"{problem}; with a network, `livecam weights {self._folder}` gets it"
        elsewhere = "run `livecam weights FOLDER` elsewhere and name that with --weights"
        return f"{problem}; try `livecam weights`, or {elsewhere}"


def _is_intact(weights: Weights, path: Path) -> bool:
    """Hashing is slower than loading, so a file that has passed is known by its size and time."""
    try:
        status = path.stat()
        stamp = (
            os.fsencode(path) + f"{weights.sha256} {status.st_size} {status.st_mtime_ns}".encode()
        )
        passed = cache_folder() / f"{hashlib.sha256(stamp).hexdigest()[:16]}.checked"
        if not passed.exists() and weights.matches(path):
            passed.touch()
        return passed.exists()
    except OSError as error:
        raise WeightsError(f"cannot read {path} ({reason(error)})") from error


_shared: dict[Path | None, Models] = {}


def shared_models(folder: str | os.PathLike[str] | None) -> Models:
    """Networks are large, so a process holds one set for each folder."""
    named = folder or os.environ.get("LIVECAM_WEIGHTS")
    key = Path(os.path.abspath(named)) if named else None
    if key not in _shared:
        _shared.setdefault(key, Models(key))
    return _shared[key]


def _after_fork() -> None:
    """The thread that held a lock is not in the child."""
    for models in _shared.values():
        models.renew_locks()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
