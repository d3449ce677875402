"""Every way to fill a bar, as a graph over the characters of canonical ABC.

Nothing here knows how ABC is spelt: each figure is handed to the canonical writer, and its text is the path.
Capital letters that are no notes stand for parts that the tune's writer fills in.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from ritornello.notation.abc import writer
from ritornello.notation.score import Context, Event, Tuplet
from ritornello.notation.theory import EIGHTH, MIDDLE_C, QUARTER, Meter, Pitch

PITCH, TIED_PITCH, SYMBOL, END, TIED_END = "PTQXY"
COSTS = {TIED_PITCH: 3, SYMBOL: len('"C"'), TIED_END: 3}
"""The tokens to set aside for each stand-in; any other step takes one. A tie makes the next bar dearer."""
NO_SYMBOLS, MAY_HAVE_SYMBOLS, HAS_SYMBOL = range(3)

_SHORTEST = EIGHTH // 4
_C = (Pitch(60, MIDDLE_C),)


class BarShape(NamedTuple):
    """`length` is in ticks. An `upbeat` may also end early."""

    meter: Meter
    length: int
    symbols: int = NO_SYMBOLS
    may_tie_over: bool = True
    upbeat: bool = False


class Place(NamedTuple):
    """Between two events. `beams` if the one before can take a beam; `sound` is what must come, if anything."""

    shape: BarShape
    position: int = 0
    beams: bool = False
    sound: str = ""
    has_symbol: bool = False


Path = tuple[str, Place | None]


class Node:
    """The paths that are still open, each as the text left of a figure and the place where that leads."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    @cached_property
    def edges(self) -> dict[str, "Node"]:
        """The node after each possible step. The end of a bar has none."""
        rests = defaultdict(list)
        for text, place in self.paths:
            for steps, target in _paths(place) if place and not text else [(text, place)]:
                if steps:
                    rests[steps[0]].append((steps[1:], target))
        return {step: Node(paths) for step, paths in rests.items()}

    @cached_property
    def cost(self) -> int:
        """Tokens that are enough to finish the bar. Some edge always leads to a node that needs fewer."""
        return min(_cost(text) + (_finish_cost(place) if place else 0) for text, place in self.paths)


@lru_cache(maxsize=256)
def start(place: Place) -> Node:
    return Node([("", place)])


def after(node: Node, step: str) -> Node:
    """Follow an edge. Nodes between events are shared, so that the graph stays small."""
    child = node.edges[step]
    return (
        start(child.paths[0][1])
        if len(child.paths) == 1 and not child.paths[0][0] and child.paths[0][1]
        else child
    )


def takes_beam(event: Event) -> bool:
    """Whether a beam may join an event to the figure after it."""
    return bool(event.pitches) and event.written < QUARTER and not event.tuplet


def _cost(text: str) -> int:
    return sum(COSTS.get(step, 1) for step in text)


@lru_cache(maxsize=8192)
def _finish_cost(place: Place) -> int:
    """The cost of filling the rest of the bar with one note."""
    left = place.shape.length - place.position
    if not left:
        return _cost(_paths(place)[0][0])
    return _cost(_figure_text(place, (Event(_C, left, Context()),)) + " " + END)


@lru_cache(maxsize=8192)
def _paths(place: Place) -> list[Path]:
    shape, position = place.shape, place.position
    ending: list[Path] = [(" " + (TIED_END if place.sound == TIED_PITCH else END), None)]
    if position == shape.length:
        return ending
    may_stop = shape.upbeat and 0 < position < 3 * shape.length // 4 and position % (EIGHTH // 2) == 0
    paths = ending if may_stop else []
    for events in _figures(shape.length - position, position, writer.beam_span(shape.meter)):
        last, end = events[-1], position + sum(event.length for event in events)
        if place.sound and not last.pitches:
            continue
        text = _figure_text(place, events)
        target = Place(shape, end, beams=takes_beam(last))
        options = [(text, target)]
        if last.pitches and (end < shape.length or shape.may_tie_over):
            options.append((text + "-", target._replace(sound=TIED_PITCH)))
        paths += options
        if shape.symbols and not place.has_symbol and text[0] != SYMBOL and position % EIGHTH == 0:
            paths += [(SYMBOL + steps, target) for steps, target in options]
    return paths


def _figures(left: int, position: int, span: int) -> Iterator[tuple[Event, ...]]:
    """Notes, rests, dotted pairs and triplets that fit in what is left of a bar."""
    context = Context()
    lengths = {
        *(count * _SHORTEST for count in (1, 2, 3, 6)),
        *range(EIGHTH, min(left, 16 * EIGHTH), EIGHTH),
        left,
    }
    for length in sorted(length for length in lengths if length <= left):
        yield (Event(_C, length, context),)
        yield (Event((), length, context),)
    for total in (EIGHTH, QUARTER):
        for first in (total // 4, 3 * total // 4):
            if total <= left and (position + first) % span:
                yield Event(_C, first, context), Event(_C, total - first, context)
    for total in (EIGHTH, QUARTER, 2 * QUARTER):
        if total <= left:
            yield tuple(Event(_C, total // 2, context, tuplet=Tuplet(3, 2, index == 0)) for index in range(3))


def _figure_text(place: Place, events: tuple[Event, ...]) -> str:
    text = writer.music_text(events, Context()).replace("C", PITCH)
    before = Event(_C, EIGHTH, Context()) if place.beams else None
    if writer.is_beamed(before, events[0], place.position % writer.beam_span(place.shape.meter)):
        text = text.lstrip()
    if place.sound == TIED_PITCH:
        text = text.replace(PITCH, TIED_PITCH, 1)
    return (
        SYMBOL + text
        if place.shape.symbols == HAS_SYMBOL and not (place.position or place.has_symbol)
        else text
    )
