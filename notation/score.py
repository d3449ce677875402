"""The written music inside a `Tune`: bars of events."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ritornello.notation.theory import QUARTER, Key, Meter, Pitch

DOUBLE_BAR, END_REPEAT = "||", ":|"


class Tempo(NamedTuple):
    beat: int = QUARTER
    per_minute: int = 120

    @property
    def seconds_per_tick(self) -> float:
        return 60 / (self.beat * self.per_minute)


class Context(NamedTuple):
    """What holds where an event stands."""

    key: Key = Key()
    meter: Meter = Meter()
    tempo: Tempo = Tempo()


class Tuplet(NamedTuple):
    """`notes` in the time of `time`; `first` marks the event that opens the group."""

    notes: int
    time: int
    first: bool


@dataclass(slots=True)
class Event:
    """A note, a chord or, with no pitches, a rest. `tied` holds the pitches that go on into the next event."""

    pitches: tuple[Pitch, ...]
    written: int
    context: Context
    symbol: str = ""
    tuplet: Tuplet | None = None
    tied: tuple[Pitch, ...] = ()

    @property
    def length(self) -> int:
        """In ticks, as it sounds."""
        return self.written * self.tuplet.time // self.tuplet.notes if self.tuplet else self.written


@dataclass(slots=True)
class Bar:
    """Events, never none, and the signs around them.

    Attributes:
        opens: A repeat starts here.
        ending: The passes on which the ending that starts here is played.
        close: `DOUBLE_BAR`, `END_REPEAT`, or nothing for a plain bar line.
        passes: How often the repeat that ends here is played.
        part: The letter of the part that starts here, in a tune with an order of parts.
    """

    events: list[Event] = field(default_factory=list)
    opens: bool = False
    ending: tuple[int, ...] = ()
    close: str = ""
    passes: int = 2
    part: str = ""

    @property
    def length(self) -> int:
        return sum(event.length for event in self.events)

    @property
    def meter(self) -> Meter:
        return self.events[-1].context.meter
