"""Brand models that have not seen a fold's sources. The finder is the one that ships."""

from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from unittest.mock import patch

from livecam.machines import detector
from livecam.machines.brands.model import BuiltInModel, built_in_model
from livecam.machines.detector import Detector


def knowledge_without(fold: int) -> BuiltInModel:
    return replace(built_in_model(), model=built_in_model().held_out[fold])


def as_built_in(built_in: BuiltInModel) -> AbstractContextManager:
    return patch.object(detector, "built_in_model", lambda: built_in)


@cache
def of_fold(fold: int) -> Detector:
    shipped = Detector.load(names_needed=True)
    return Detector(shipped.models, replace(shipped.namer, model=knowledge_without(fold).model))
