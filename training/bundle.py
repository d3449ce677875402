"""Copy a finished run as a compact Hub folder: `python -m ritornello.training.bundle RUN FOLDER`."""

import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save_file

from ritornello.hub_cards import write_model_card
from ritornello.hub_cards.loader import add_loader

_KEPT = ("config.json", "generation_config.json", "tokenizer_config.json", "run.json")


def bundle(run: Path, folder: Path) -> None:
    """The weights are stored as float16. The config still says float32, which is how they load."""
    weights = {name: weight.half() for name, weight in load_file(run / "model.safetensors").items()}
    folder.mkdir(parents=True)
    for name in _KEPT:
        shutil.copyfile(run / name, folder / name)
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    add_loader(folder)
    write_model_card(folder)


if __name__ == "__main__":
    bundle(*map(Path, sys.argv[1:3]))
