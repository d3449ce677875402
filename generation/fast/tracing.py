"""Records what a model's forward pass does to one token.

With one token, every tensor that depends on it is a plain vector, however it is viewed. So tensors are known by
their memory, and reshaping needs no translation.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ritornello.generation.fast import program as p
from ritornello.generation.fast.program import Operation, Span
from ritornello.modeling.relative_attention import relative_attention
from ritornello.modeling.shared import sinusoids


class UntraceableError(Exception):
    """The logits depend on something that the kernels cannot do."""


def trace(model: Any) -> list[Operation]:
    ids, positions = (torch.ones(1, 1, dtype=torch.long, device=model.device) for _ in range(2))
    recorder = _Recorder(ids, positions, model.config)
    with torch.inference_mode(False), torch.no_grad(), recorder:
        logits = model(input_ids=ids, position_ids=positions, use_cache=False).logits
    recorder.operations.append(Operation(p.AFFINE, logits.numel(), (recorder.span(logits),), (1.0, 0.0)))
    return recorder.operations


def _memory(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class _Recorder(TorchFunctionMode):
    def __init__(self, ids: torch.Tensor, positions: torch.Tensor, config: Any) -> None:
        self.operations: list[Operation] = []
        self.context, self.vocabulary = config.max_position_embeddings, config.vocab_size
        self.lookups = {_memory(ids): p.BY_ID, _memory(positions): p.BY_POSITION}
        # All that depends on the token. Each has its operation, or None if it cannot be expressed, and is
        # kept, so that its memory is not used again.
        self.varying: dict[int, tuple[int | None, torch.Tensor]] = {
            _memory(tensor): (None, tensor) for tensor in (ids, positions)
        }

    def __torch_function__(self, function: Any, kinds: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        given = [one for one in tree_leaves((args, kwargs)) if self.varies(one)]
        versions = [0 if one.is_inference() else one._version for one in given]
        result = function(*args, **kwargs)
        if any(
            not one.is_inference() and one._version != then for one, then in zip(given, versions, strict=True)
        ):
            raise UntraceableError(f"{function} works in place")
        for output in tree_leaves(result) if given else ():
            if isinstance(output, torch.Tensor) and not self.varies(output):
                self.varying[_memory(output)] = self._record(function, args, kwargs), output
        return result

    def _record(self, function: Callable[..., Any], args: Any, kwargs: Any) -> int | None:
        try:
            self.operations.append(_TRANSLATIONS[function](self, *args, **kwargs))
        except (
            KeyError,
            TypeError,
            UntraceableError,
        ):  # harmless unless the logits need it, as masks are not
            return None
        return len(self.operations) - 1

    def varies(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and _memory(value) in self.varying

    def span(self, tensor: torch.Tensor) -> Span:
        operation, whole = self.varying.get(_memory(tensor), (None, tensor))
        if operation is None or not tensor.is_contiguous() or not whole.is_contiguous():
            raise UntraceableError
        return Span(operation, int(tensor.storage_offset()), tensor.numel())

    def constant(self, tensor: torch.Tensor | None, size: int = 0, otherwise: float = 0.0) -> torch.Tensor:
        if self.varies(tensor):
            raise UntraceableError
        return torch.full((size,), otherwise) if tensor is None else tensor.detach()

    def embedding(self, index: torch.Tensor, table: torch.Tensor, *_: Any, **__: Any) -> Operation:
        kind = self.lookups[_memory(index)]
        if len(table) < (self.vocabulary if kind == p.BY_ID else self.context):
            raise UntraceableError
        return Operation(kind, table.shape[1], (), (self.constant(table),))

    def sinusoids(self, positions: torch.Tensor, width: int) -> Operation:
        return self.embedding(positions, sinusoids(torch.arange(self.context), width))

    def norm(
        self, x: torch.Tensor, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
    ) -> Operation:
        size = x.numel()
        if list(shape) != [size]:
            raise UntraceableError
        return Operation(
            p.NORM, size, (self.span(x),), (eps, self.constant(weight, size, 1), self.constant(bias, size))
        )

    def linear(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Operation:
        size, span = len(weight), self.span(x)
        bias = functional.pad(self.constant(bias, size), (0, p.padded(size) - size))
        matrix = self.constant(weight)
        self.operations.append(Operation(p.ROUND, 0, (span,)))
        return Operation(p.LINEAR, size, (span,), (bias,), matrix)

    def addmm(self, bias: torch.Tensor, x: torch.Tensor, weight: torch.Tensor) -> Operation:
        return self.linear(x, weight.T, bias)

    def each(self, kind: int, *inputs: torch.Tensor, numbers: tuple[float, ...] = ()) -> Operation:
        if len({x.numel() for x in inputs}) > 1:
            raise UntraceableError
        return Operation(kind, inputs[0].numel(), tuple(map(self.span, inputs)), numbers)

    def add(self, x: torch.Tensor, y: torch.Tensor | float) -> Operation:
        return (
            self.each(p.ADD, x, y) if isinstance(y, torch.Tensor) else self.each(p.AFFINE, x, numbers=(1, y))
        )

    def multiply(self, x: torch.Tensor, y: torch.Tensor | float) -> Operation:
        return (
            self.each(p.MULTIPLY, x, y)
            if isinstance(y, torch.Tensor)
            else self.each(p.AFFINE, x, numbers=(y, 0))
        )

    def cast(self, x: torch.Tensor, dtype: Any) -> Operation:
        if dtype not in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            raise UntraceableError
        return self.add(x, 0)  # the kernels' vectors are always float32

    def cube(self, x: torch.Tensor, exponent: float) -> Operation:
        if exponent != 3:
            raise UntraceableError
        square = self.multiply(x, x)
        self.operations.append(square)
        return square._replace(inputs=(Span(len(self.operations) - 1, 0, square.size), self.span(x)))

    def attention(self, *states: torch.Tensor, scale: float | None = None, **_: Any) -> Operation:
        query, key, value = states
        if query.ndim != 4:
            raise UntraceableError
        scale = query.shape[-1] ** -0.5 if scale is None else scale
        return self.each(p.ATTEND, query, key, value, numbers=(scale,))._replace(heads=query.shape[1])

    def relative_attention(self, *args: Any) -> Operation:
        if len(args[3]) != self.context:
            raise UntraceableError
        return self.attention(*args[:3])._replace(matrix=self.constant(args[3]))


_TRANSLATIONS: dict[Any, Callable[..., Operation]] = {
    functional.embedding: _Recorder.embedding,
    sinusoids: _Recorder.sinusoids,
    functional.layer_norm: _Recorder.norm,
    functional.linear: _Recorder.linear,
    torch.addmm: _Recorder.addmm,
    torch.Tensor.add: _Recorder.add,
    torch.Tensor.mul: _Recorder.multiply,
    torch.Tensor.to: _Recorder.cast,
    torch.pow: _Recorder.cube,
    torch.square: lambda recorder, x: recorder.multiply(x, x),
    torch.tanh: lambda recorder, x: recorder.each(p.TANH, x),
    functional.relu: lambda recorder, x, inplace=False: recorder.each(p.RELU, x),
    functional.gelu: lambda recorder, x: recorder.each(p.GELU, x),
    functional.scaled_dot_product_attention: _Recorder.attention,
    relative_attention: _Recorder.relative_attention,
}
