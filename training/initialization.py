"""Starting weights that spare a short run from learning which positions and which values are neighbours.

They change nothing in what a network can compute.
"""

import math
from typing import Any

import torch

from ritornello.tokenization import midi_vocabulary as v

_TIME = (4, 7, 12, 20, 34, 58, 100, 170, 300, 800)
_PITCH = (12, 6, 4, 3, 2.4, 2.001, 24, 48, 128)  # the pitch class, then the register
_PERIODS = {
    v.NOTE_ON: _PITCH,
    v.NOTE_OFF: _PITCH,
    v.DURATION: _TIME,
    v.TIME_SHIFT: _TIME,
    v.VELOCITY: (6, 12, 24, 64),
}
_RATIOS = (1, 2, 4, 10)  # periods of a time's logarithm
_NEAREST = 8
_FOCUS = (0.8, 0.6, 0.4, 0.0)  # how much the heads of later layers favour the latest tokens


def _waves(values: torch.Tensor, periods: Any) -> torch.Tensor:
    angles = 2 * math.pi * values[:, None] / torch.as_tensor(periods)
    return torch.cat((angles.sin(), angles.cos()), dim=1)


@torch.no_grad()
def start_music_transformer(model: Any, notation: str) -> None:
    """Near pitches, times and velocities get like embeddings, and each head favours the latest tokens."""
    _, kinds, values = v.vocabulary(notation)
    size, width = model.embedding.weight.shape
    kind, value, groups = torch.tensor(kinds[:size]), torch.tensor(values[:size]).float(), []
    for one, periods in _PERIODS.items():
        waves = _waves(value, periods)
        if periods is _TIME:
            waves = torch.cat((waves, _waves(value.log1p(), _RATIOS)), dim=1)
        waves = torch.nn.functional.pad(torch.nn.functional.normalize(waves), (0, 1), value=0.5)
        groups.append(waves * (kind == one)[:, None])
    features = torch.cat(groups, dim=1)
    for table, scale in ((model.embedding.weight, 0.2), (model.lm_head.weight, 0.05)):
        table.mul_(0.3).add_(features @ torch.randn(features.shape[1], width), alpha=scale)

    for layer in model.layers:
        attention = layer.attention
        distances = attention.distances
        context, head_size = distances.shape
        # Through the queries' bias, the first column makes attention fall as a power of the distance.
        distances[:, 0] = -torch.arange(context, 0, -1).log() * head_size**0.5 / 2
        attention.qkv.bias[:width].view(attention.heads, -1)[:, 0] = torch.linspace(4, 1, attention.heads)
        for distance in range(min(_NEAREST, context, head_size - 1)):
            distances[-1 - distance, 1 + distance] = 3


@torch.no_grad()
def start_tunesformer(model: Any) -> None:
    """Positions get waves in dimensions of their own, which the heads match at a fixed distance back.

    Head h of the first layer looks h + 1 tokens back.
    """
    config, network = model.config, model.transformer
    width, head_size = config.n_embd, config.n_embd // config.n_head
    pairs = max(1, min(16, head_size // 2, width // 8))
    periods, used = torch.logspace(math.log10(math.pi), math.log10(2048), pairs), 2 * pairs
    network.wte.weight.normal_(0, 0.4)[:, :used] = 0
    network.wpe.weight.zero_()[:, :used] = 0.8 * _waves(torch.arange(config.n_positions), periods)
    network.ln_f.weight.fill_(0.075)  # the output layer shares those large embeddings
    for index, block in enumerate(network.h):
        queries, keys, _ = block.attn.c_attn.weight[:used].unflatten(1, (3, config.n_head, -1)).unbind(1)
        for head in range(config.n_head):
            back, focus = (head + 1, 1.0) if index == 0 else (1, _FOCUS[head % len(_FOCUS)])
            sin, cos = map(torch.diag, _waves(torch.tensor([back]), periods).view(2, pairs))
            turn = torch.cat((torch.cat((cos, sin), dim=1), torch.cat((-sin, cos), dim=1)))
            gain = focus * (head_size / 32) ** 0.25 * (16 / pairs) ** 0.5  # as sharp for any size
            queries[:, head, :used] += gain * turn
            keys[:, head, :used] += gain * torch.eye(used)
