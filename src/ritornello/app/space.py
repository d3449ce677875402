"""A folder that runs the app as a Hugging Face Space."""

import os
import shutil
import sys
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import SpaceCardData

import ritornello
from ritornello.app.studio import Studio
from ritornello.checkpoints import NAMES
from ritornello.hub_cards.model_repository import RECORDS
from ritornello.model_names import PIANO_MODEL, TUNE_MODEL

_FOLDERS = ("checkpoints", "evaluation", "generation", "hub_cards", "modeling", "notation", "tokenization")
_PROGRAM = """import os

from ritornello.app import launch

os.chdir(os.path.dirname(os.path.abspath(__file__)))
launch({!r}, {!r}, host=os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")).block_thread()
"""
_ABOUT = """# Ritornello

Choose a form, a key and a meter for a tune, or upload a primer for the piano. See the music, hear it and download it.
"""


def write_space(
    folder: str | os.PathLike[str], tune_model: str = TUNE_MODEL, piano_model: str = PIANO_MODEL
) -> None:
    """Fill a new or empty folder. It holds this copy of the package, and any model that is a local folder."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists, and is not an empty folder")
    Studio(tune_model, piano_model)  # a Space that cannot start is refused now
    with TemporaryDirectory() as draft:  # the folder may lie inside one that is being copied
        _fill(Path(draft, "space"), {"tune-model": tune_model, "piano-model": piano_model})
        shutil.copytree(Path(draft, "space"), folder, dirs_exist_ok=True)


def _fill(folder: Path, models: dict[str, str]) -> None:
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ritornello.__path__[0], folder / "ritornello", ignore=caches)
    for name in _FOLDERS:  # an editable install keeps these elsewhere
        spec = find_spec(f"ritornello.{name}")
        assert spec and spec.origin
        shutil.copytree(
            Path(spec.origin).parent, folder / "ritornello" / name, ignore=caches, dirs_exist_ok=True
        )
    for place, model in models.items():
        if model not in NAMES and Path(model).is_dir():
            (folder / place).mkdir()
            for pattern in ("*.json", "*.safetensors", *RECORDS):  # and so no training checkpoint
                for path in Path(model).glob(pattern):
                    shutil.copyfile(path, folder / place / path.name)
            models[place] = place
    installed = distribution("ritornello")
    card = SpaceCardData(
        title="Ritornello",
        emoji="\N{MUSICAL SCORE}",
        sdk="gradio",
        sdk_version=version("gradio"),
        python_version="{}.{}".format(*sys.version_info),
        app_file="app.py",
        license="apache-2.0",
    )
    texts = {
        "README.md": f"---\n{card.to_yaml()}\n---\n\n{_ABOUT}",
        "LICENSE": installed.read_text("licenses/LICENSE") or "",
        "app.py": _PROGRAM.format(*models.values()),
        "requirements.txt": "".join(f"{one}\n" for one in installed.requires or () if "extra ==" not in one),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
