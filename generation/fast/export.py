"""A model's program: made when it is first wanted, checked against the model, and kept while the model stays so."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
import xxhash

from ritornello.generation.fast.program import Program
from ritornello.generation.fast.runner import Runner
from ritornello.generation.fast.tracing import UntraceableError, trace

_PROBE_TOKENS = 48
_MOST_DIVERGENCE = 0.005  # nats a token, from the model's own distribution
_SETTINGS = (bool, int, float, str, list, tuple, dict)
_CONTENTS = ("_parameters", "_buffers", "_modules")
_programs: WeakKeyDictionary[Any, tuple[Any, dict[str, Program | None]]] = WeakKeyDictionary()


def export(model: Any, precision: str) -> Program | None:
    """A program that is true to the model as it is now: in float32 if int8 is not, and None if neither is."""
    state = _fingerprint(model)
    if state is None:
        return None
    if model not in _programs or _programs[model][0] != state:
        _programs[model] = state, {}
    programs = _programs[model][1]
    for wanted in (precision, "float32"):
        if wanted not in programs:
            with torch.device("cpu"):  # whatever the user's default is
                programs[wanted] = _checked(model, wanted)
        if programs[wanted]:
            return programs[wanted]
    return None


def _fingerprint(model: Any) -> Any:
    """Differs after any change to the weights or the layers. None if the user's own code runs inside the model.

    The weights are read in full, since an edit through `.data` or NumPy leaves no other trace.
    """
    digest, layers = xxhash.xxh3_128(), []
    for module in model.modules():
        state = vars(module)
        hooks = (*state["_forward_hooks"].values(), *state["_forward_pre_hooks"].values())
        if "forward" in state or not all(
            getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks
        ):
            return None
        settings = [one for name, one in state.items() if type(one) in _SETTINGS and name not in _CONTENTS]
        layers.append((type(module).forward, repr(settings)))
        for tensor in (*state["_parameters"].values(), *state["_buffers"].values()):
            if tensor is not None:
                if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.is_meta:
                    return None
                digest.update(tensor.detach().reshape(-1).view(torch.uint8).numpy(force=True))
    return digest.digest(), layers, repr(vars(model.config))


def _checked(model: Any, precision: str) -> Program | None:
    try:
        program = Program(trace(model), precision)
    except UntraceableError:
        return None
    config = model.config
    count = min(_PROBE_TOKENS, config.max_position_embeddings)
    ids = torch.randint(config.vocab_size, (count,), generator=torch.Generator().manual_seed(0))
    tokens = [(token, position, 0) for position, token in enumerate(ids.tolist())]
    ours = torch.tensor(Runner(program, config.max_position_embeddings, 1)(tokens))
    with torch.no_grad():
        theirs = model(input_ids=ids[None].to(model.device), use_cache=False).logits[0].float().cpu()
    divergence = torch.nn.functional.kl_div(
        ours.log_softmax(-1), theirs.log_softmax(-1), reduction="batchmean", log_target=True
    )
    is_finite = torch.from_numpy(program.numbers).isfinite().all()
    return program if is_finite and divergence < _MOST_DIVERGENCE else None
