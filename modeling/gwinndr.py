"""Read a checkpoint of `gwinndr/MusicTransformer-Pytorch`."""

import re
from pathlib import Path

import torch
from transformers import GenerationConfig

from ritornello.modeling.music_transformer import MusicTransformerForCausalLM
from ritornello.modeling.music_transformer_config import MusicTransformerConfig
from ritornello.modeling.shared import sinusoids
from ritornello.tokenization import MidiTokenizer

Weights = dict[str, torch.Tensor]

_MOST_LAYERS = 256
_POSITIONS = "positional_encoding.pe"
_RENAMES = {
    "transformer.encoder.": "",
    "self_attn.in_proj_": "attention.qkv.",
    "self_attn.out_proj": "attention.out",
    "self_attn.Er": "attention.distances",
    "linear1": "up",
    "linear2": "down",
    "norm1": "attention_norm",
    "norm2": "feed_forward_norm",
    "Wout": "lm_head",
}


def from_gwinndr(
    path: str | Path, heads: int | None = None
) -> tuple[MusicTransformerForCausalLM, MidiTokenizer]:
    """The model and its tokenizer. Only tensors are read from the file: no code in it is run.

    The sizes come from the weights. Those of a model without relative attention do not tell its number of
    `heads`, so that comes from the argument or from the run's `model_params.txt`. Such a model gets tables of
    distances that are all zero, which add nothing.
    """
    path = Path(path)
    try:
        return _convert(path, heads)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _convert(path: Path, heads: int | None) -> tuple[MusicTransformerForCausalLM, MidiTokenizer]:
    tokenizer = MidiTokenizer("note-off", start_token=False)
    weights = _read(path)
    config = _config(weights, path, heads, tokenizer)
    with torch.device("meta"):
        model = MusicTransformerForCausalLM(config)
    shapes = {name: weight.shape for name, weight in model.state_dict().items()}

    positions = weights.pop(_POSITIONS)
    expected = sinusoids(torch.arange(len(positions)), config.hidden_size)[:, None]
    if positions.shape != expected.shape or not torch.allclose(positions, expected, atol=0.01):
        raise ValueError("its positions are not the usual sinusoids")
    if not any(name.endswith("distances") for name in weights):
        weights |= {name: torch.zeros(shape) for name, shape in shapes.items() if name.endswith("distances")}
    for name in sorted(shapes.keys() | weights.keys()):
        if name not in shapes or name not in weights:
            raise ValueError(
                f"not that project's network: {name} is {'missing' if name in shapes else 'extra'}"
            )
        if weights[name].shape != shapes[name]:
            raise ValueError(f"{name} has the shape {tuple(weights[name].shape)}, not {tuple(shapes[name])}")
    model.load_state_dict(weights, assign=True)
    model.generation_config = GenerationConfig(
        do_sample=True,
        top_k=0,
        max_length=config.max_position_embeddings,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    return model.eval(), tokenizer


def _read(path: Path) -> Weights:
    """The tensors under our names, as float32."""
    with open(path, "rb") as file:
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
        except Exception:  # what a damaged file raises depends on where it is damaged
            raise ValueError(
                "not a PyTorch file of tensors alone: it is damaged, of another format, or holds objects "
                "whose loading could run code"
            ) from None
    if not isinstance(saved, dict) or not all(
        isinstance(name, str) and isinstance(weight, torch.Tensor) and weight.layout == torch.strided
        for name, weight in saved.items()
    ):
        raise ValueError("expected a state dict, as torch.save(model.state_dict(), ...) writes")
    if sum(weight.numel() for weight in saved.values()) > 4 * path.stat().st_size:
        raise ValueError("its tensors claim far more numbers than the file holds")
    weights = {}
    for name, weight in saved.items():
        if not weight.isfinite().all():
            raise ValueError(f"{name} holds numbers that are not finite: its training diverged")
        name = name.removeprefix("module.")  # saved from DataParallel
        for theirs, ours in _RENAMES.items():
            name = name.replace(theirs, ours)
        weights[name] = weight.to(torch.float32, copy=True).contiguous()
    return weights


def _config(
    weights: Weights, path: Path, heads: int | None, tokenizer: MidiTokenizer
) -> MusicTransformerConfig:
    for name, dimensions in (("embedding.weight", 2), ("layers.0.up.weight", 2), (_POSITIONS, 3)):
        if name not in weights or weights[name].ndim != dimensions or not weights[name].numel():
            raise ValueError(f"not a checkpoint of gwinndr/MusicTransformer-Pytorch: it has no {name}")
    ids, width = weights["embedding.weight"].shape
    if ids != len(tokenizer):
        raise ValueError(
            f"it has {ids} ids, not that project's {len(tokenizer)}, so their meaning is unknown"
        )
    layers = sum(name.endswith(".up.weight") for name in weights)
    if layers > _MOST_LAYERS:
        raise ValueError(f"it has more than {_MOST_LAYERS} layers")

    noted = _noted_settings(path, {"d_model": str(width), "n_layers": str(layers)})
    distances = weights.get("layers.0.attention.distances")
    if distances is not None and distances.ndim == 2 and distances.numel():
        found = width // distances.shape[1]
        if heads not in (None, found):
            raise ValueError(f"it has {found} heads, not {heads}")
        heads = found
    elif heads is None and "num_heads" in noted:
        heads = int(noted["num_heads"])
    if heads is None:
        raise ValueError(
            "it has no relative attention, so the weights do not tell the number of heads; "
            "give --heads (that project's default is 8)"
        )
    if heads < 1 or width % heads or width % 2:
        raise ValueError(f"its width, {width}, must be even and a multiple of the {heads} heads")
    return MusicTransformerConfig(
        vocab_size=ids,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=len(weights["layers.0.up.weight"]),
        max_position_embeddings=len(weights[_POSITIONS]),
        dropout=float(noted.get("dropout", 0.1)),
        bos_token_id=None,
    )


def _noted_settings(path: Path, known: dict[str, str]) -> dict[str, str]:
    """What the run noted beside its `weights` and `results` folders, if that is of this network."""
    for folder in path.absolute().parents[:2]:
        if (file := folder / "model_params.txt").is_file():
            noted = dict(re.findall(r"(\w+): (\S+)", file.read_text(encoding="utf-8", errors="replace")))
            if known.items() <= noted.items():
                return noted
    return {}
