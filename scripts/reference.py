"""Where the scripts find the reference data, and where they keep what they derive from it."""

import os
import sys
from pathlib import Path

WORK = Path(os.environ.get("LIVECAM_WORK", "build/work"))


def data_folder() -> Path:
    if "LIVECAM_DATA" not in os.environ:
        sys.exit("Set LIVECAM_DATA to the folder of reference data.")
    return Path(os.environ["LIVECAM_DATA"])
