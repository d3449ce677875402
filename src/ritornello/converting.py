"""Turn another project's checkpoint into a model folder of ours, or a TunesFormer into a stock GPT-2."""

from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import AutoConfig, AutoModelForCausalLM

from ritornello.hub_cards.model_card import model_kind, write_model_card
from ritornello.hub_cards.model_repository import is_model_file
from ritornello.model_sources import copy_records, saved_tokenizer, source_folder
from ritornello.modeling.gwinndr import from_gwinndr
from ritornello.modeling.stock_gpt2 import save_as_gpt2
from ritornello.tokenization import AbcTokenizer

_CHECKPOINTS = (".pickle", ".pkl", ".pt", ".pth", ".bin")


def convert(source: str | Path, folder: str | Path, *, heads: int | None = None, force: bool = False) -> str:
    """Write a complete model folder, and say what it holds. A failure leaves `folder` as it was.

    Args:
        source: A file is a checkpoint of `gwinndr/MusicTransformer-Pytorch`. A folder or a Hub id is a
            TunesFormer, to be exported.
        heads: See `from_gwinndr`.
        force: Replace the model in a folder that is not empty. Its other files stay.
    """
    folder = Path(folder).resolve()
    if Path(source).suffix in _CHECKPOINTS and not Path(source).exists():
        raise FileNotFoundError(f"there is no file {source}")
    if folder == Path(source).resolve():
        raise ValueError(f"{source} cannot be converted in place; name another folder")
    if folder.exists() and any(folder.iterdir()) and not force:
        raise FileExistsError(f"{folder} is not empty; pass --force to replace the model in it")
    if not folder.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {folder.parent}")
    with TemporaryDirectory(dir=folder if folder.exists() else folder.parent, prefix=".") as temporary:
        staged = Path(temporary, folder.name)  # a card is named after its folder
        made = (
            _import(Path(source), staged, heads) if Path(source).is_file() else _export(str(source), staged)
        )
        folder.mkdir(exist_ok=True)
        written = [path.replace(folder / path.name) for path in list(staged.iterdir())]
    for path in set(folder.iterdir()) - set(written):
        if is_model_file(path.name):
            path.unlink()
    return made


def _import(checkpoint: Path, folder: Path, heads: int | None) -> str:
    model, tokenizer = from_gwinndr(checkpoint, heads)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    origin = (
        f"Its {model.num_parameters():,} parameters were converted from {checkpoint.name}, a checkpoint of "
        "gwinndr/MusicTransformer-Pytorch. The terms of that file and of its data still apply."
    )
    write_model_card(folder, origin=origin)
    config = model.config
    return (
        f"a Music Transformer of {config.num_hidden_layers} layers, width {config.hidden_size} and "
        f"{config.num_attention_heads} heads"
    )


def _export(name: str, folder: Path) -> str:
    source = source_folder(name)
    if source is None:
        raise FileNotFoundError(f"{name} is no file, no folder, and no model that the Hub gives you")
    if not (source / "config.json").is_file():
        raise FileNotFoundError(f"{name} has no config.json; to convert a checkpoint, name its file")
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if model_kind(config.to_dict()) != "tunesformer":
        raise ValueError(f"{name} is a Music Transformer; only a TunesFormer can be a stock GPT-2")
    tokenizer = saved_tokenizer(source, config.to_dict())
    if not isinstance(tokenizer, AbcTokenizer):
        if config.model_type != "gpt2":
            raise FileNotFoundError(f"{name} has no tokenizer; save it there with tokenizer.save_pretrained")
        tokenizer = AbcTokenizer(getattr(config, "placement", "GP"))
    model = AutoModelForCausalLM.from_pretrained(name, trust_remote_code=False)
    save_as_gpt2(model, tokenizer, folder)
    copy_records(source, folder, but=("README.md",))
    write_model_card(folder, origin=f"It is the model {Path(name).resolve().name}, saved as a stock GPT-2.")
    return "a stock GPT-2"
