"""Teaching the fleet from the page, in the background."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from livecam.errors import reason
from livecam.machines.brands.makes import title_of
from livecam.options import PathLike
from livecam.runtime.threads import lower_priority

log = logging.getLogger(__name__)


class Teacher:
    def __init__(
        self,
        folder: Path,
        model: Path,
        weights: PathLike | None,
        use_model: Callable[[], None] | None = None,
    ) -> None:
        self.state = ""
        """A sentence for the page."""
        self._folder = folder
        self._model = model
        self._weights = weights
        self._use_model = use_model
        self._busy = threading.Lock()

    def start(self) -> None:
        if self._busy.acquire(blocking=False):
            self.state = "Teaching. This takes a few seconds for each renamed sighting."
            threading.Thread(target=self._teach, name="livecam-teaching", daemon=True).start()

    def _teach(self) -> None:
        from livecam.teaching.teach import add_corrections

        lower_priority()
        try:
            names = ", ".join(
                map(title_of, add_corrections(self._folder, self._model, self._weights))
            )
            if self._use_model:
                self._use_model()
                self.state = f"Taught. The cameras now know {names}."
            else:
                self.state = f"Taught {names}. Give {self._model.name} to --model to use it."
            log.info("Saved %s", self._model)
        except Exception as error:
            self.state = f"Nothing was taught: {reason(error)}"
        finally:
            self._busy.release()
