"""Fit the brand model that ships, and one for each fold that has not seen the fold's sources."""

from dataclasses import replace

from rich.progress import Progress

from livecam.machines import evaluation
from livecam.machines.fitting import fit_model
from livecam.machines.model_file import BUILT_IN, StoredModel, to_bytes
from livecam.machines.network import Network
from livecam.machines.photos import FOLDS, read_folder, split_by_source
from livecam.machines.specimens import digest
from livecam.machines.teaching import fingerprint
from scripts.reference import WORK, data_folder


def main() -> None:
    photos = read_folder(data_folder() / "farm")
    folds = split_by_source(photos)
    finders = [Network(finder=WORK / f"finder-{fold}.safetensors") for fold in range(FOLDS)]
    # Each photo is seen by a finder that was not trained on it, as users' photos will be.
    with Progress() as progress:
        task = progress.add_task("Describing", total=len(photos))
        specimens = evaluation.collect(
            photos, [finders[fold] for fold in folds], lambda: progress.advance(task)
        )
    for fold, model in enumerate(evaluation.fold_models(specimens, folds)):
        held_out = replace(model, network=fingerprint(finders[fold]))
        (WORK / f"brands-{fold}.safetensors").write_bytes(to_bytes(StoredModel(held_out)))
    model = fit_model([one for own in specimens for one in own], fingerprint(Network()))
    model = replace(model, photos=[digest(photo.path) for photo in photos])
    BUILT_IN.write_bytes(to_bytes(StoredModel(model)))


if __name__ == "__main__":
    main()
