"""Embed the text prompts with SigLIP 2's text tower, which users then never need."""

import numpy as np
import safetensors.numpy
import torch
from transformers import AutoModel, AutoTokenizer

from livecam.machines.brands.makes import KINDS, built_in_catalogue
from livecam.machines.network.weights import SIGLIP
from scripts.reference import WORK

NOUNS = {
    "tractor": "tractor",
    "combine": "combine harvester",
    "other": "self-propelled farm machine",
}
TEMPLATES = ("a photo of a {}.", "{}", "used {} for sale")
OF_KIND = {
    "tractor": (
        *("tractor", "old farm tractor", "tractor with a front loader", "compact tractor"),
        *("tractor pulling a trailer", "tractor seen from behind", "tractor seen from above"),
        *("articulated four-wheel-drive tractor", "close-up of a tractor", "tractor in a field"),
    ),
    "combine": (
        *("combine harvester", "old combine harvester", "combine harvester without its header"),
        *("combine harvester seen from behind", "combine harvester harvesting a field"),
    ),
    "other": ("self-propelled sprayer", "forage harvester", "swather", "sugar cane harvester"),
}
NO_MACHINE = (
    *("car", "pickup truck", "van", "lorry", "semi truck cab", "bus", "train", "motorcycle"),
    *("quad bike", "utility vehicle", "golf cart", "ride-on lawn mower", "forklift", "excavator"),
    *("bulldozer", "wheel loader", "backhoe loader", "skid steer loader", "telehandler", "crane"),
    *("motor grader", "road roller", "dump truck", "military vehicle", "farm trailer"),
    *("grain cart", "seed drill", "planter", "plough", "disc harrow", "cultivator", "hay baler"),
    *("mower attachment", "hay rake", "fertilizer spreader", "trailed sprayer", "slurry tanker"),
    *("no-till seed drill", "air seeder", "row crop planter", "grain hopper wagon", "chaser bin"),
    *("towed farm implement", "front loader attachment", "zero-turn mower", "snow plough truck"),
    *("feed mixer wagon", "corn header", "grain auger", "horse cart", "engine", "tyre"),
    *("cow", "person", "building", "field", "tree", "road", "hay bale", "piece of furniture"),
)


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)
    model = AutoModel.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)
    tower = model.text_model.to(torch.bfloat16).eval()

    def embed(phrase: str) -> np.ndarray:
        texts = [template.format(phrase).lower() for template in TEMPLATES]
        tokens = tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt")
        with torch.no_grad():
            vectors = tower(tokens["input_ids"]).pooler_output.float()
        return torch.nn.functional.normalize(vectors).mean(0).numpy()

    prompts = {}
    for key, make in built_in_catalogue().makes.items():
        for kind in make.liveries:
            prompts[f"make/{key}/{kind}"] = embed(f"{make.name} {NOUNS[kind]}")[None]
    for kind in KINDS:
        prompts[f"kind/{kind}"] = np.array([embed(phrase) for phrase in OF_KIND[kind]])
    prompts["none"] = np.array([embed(phrase) for phrase in NO_MACHINE])
    WORK.mkdir(parents=True, exist_ok=True)
    safetensors.numpy.save_file(prompts, WORK / "prompts.safetensors")


if __name__ == "__main__":
    main()
