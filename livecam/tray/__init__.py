"""Objects on a plain background: segment, measure, then group or classify."""

from typing import TYPE_CHECKING

from livecam.lazy import exports

if TYPE_CHECKING:
    from livecam.tray.counting import count as count
    from livecam.tray.files import count_files as count_files
    from livecam.tray.grouping import group as group
    from livecam.tray.measuring import derived_measures as derived_measures
    from livecam.tray.profiles import profile as profile
    from livecam.tray.training import evaluate as evaluate
    from livecam.tray.training import train as train

_HOMES = {
    "count": "counting",
    "count_files": "files",
    "derived_measures": "measuring",
    "evaluate": "training",
    "group": "grouping",
    "profile": "profiles",
    "train": "training",
}
__all__ = list(_HOMES)
__getattr__ = exports(__name__, _HOMES)
