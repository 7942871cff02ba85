"""Fit the brand model that ships, and one for each fold that has not seen the fold's sources."""

from dataclasses import replace

import numpy as np
import safetensors.numpy

from livecam.machines.brands.cues import Prompts, features_of
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.model import BUILT_IN, BrandModel, BuiltInModel, to_bytes
from livecam.machines.brands.namer import Namer
from livecam.machines.training.photos import FOLDS, NO_MACHINE, digest
from scripts.reference import WORK, farm_photos, folds_by_source, is_for_fitting
from scripts.training.examples import examples
from scripts.training.fitting import Fitter, Folds
from scripts.training.taught_names import outcomes_of_teaching, taught_weights


def load_prompts() -> Prompts:
    groups = sorted(safetensors.numpy.load_file(WORK / "prompts.safetensors").items())
    directions = np.concatenate([vectors for _, vectors in groups])
    # The keys are make/SLUG/KIND, kind/KIND and none.
    meanings = [key.split("/")[:2][-1] for key, vectors in groups for _ in vectors]
    return Prompts(directions / np.linalg.norm(directions, axis=1, keepdims=True), meanings)


def main() -> None:
    prompts, every_fold = load_prompts(), frozenset(range(FOLDS))
    fitter = Fitter(prompts, examples())
    choices = [every_fold, *(every_fold - {fold} for fold in range(FOLDS))]
    models = [fitter.model(folds) for folds in choices]

    machines = [e for e in examples() if e.photo.name != NO_MACHINE and is_for_fitting(e.photo)]
    background = np.array([features_of(example.clean[0]) for example in machines])
    scales = np.abs(background).max(axis=0).clip(1e-6) / 127
    folds = {digest(photo.path): folds_by_source()[photo.source] for photo in farm_photos()}
    levels = np.rint(background / scales).astype(np.int8)
    built_in = BuiltInModel(prompts, models[0], models[1:], folds, levels, scales)

    namers = [Namer(built_in, model, built_in_catalogue()) for model in built_in.held_out]
    outcomes = outcomes_of_teaching(examples(), namers)

    def completed(model: BrandModel, folds: Folds) -> BrandModel:
        calibration = replace(model.calibration, taught=taught_weights(outcomes, folds))
        return replace(model, calibration=calibration)

    shipped, *held_out = map(completed, models, choices)
    BUILT_IN.write_bytes(to_bytes(replace(built_in, model=shipped, held_out=held_out)))


if __name__ == "__main__":
    main()
