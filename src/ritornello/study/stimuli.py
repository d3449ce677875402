"""Folders of music as things to listen to: bare notes, with nothing left that says where they came from."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from ritornello.evaluation.pieces import progress_bar
from ritornello.notation import NotationError, Performance, Report, Tune, limits
from ritornello.notation.corpus import find_files, read_file
from ritornello.notation.form import section_slices
from ritornello.notation.loading import Music
from ritornello.notation.playback import perform
from ritornello.notation.printable import printable
from ritornello.notation.score import Bar, Tempo
from ritornello.study.design import MOST_SECONDS, Design

MOST_STIMULI = 100_000
MOST_SECTIONS = 64

Folder = str | os.PathLike[str]
"""A folder or a file, or `SYSTEM=FOLDER`, or `SYSTEM/CORPUS=FOLDER`."""


@dataclass(frozen=True, eq=False)
class Stimulus:
    """A piece, or a pair of sections with their numbers and their measured level.

    Attributes:
        file: Its path within the folder that was given, and for a tunebook the tune's index.
        piece: A digest of the notes, so a renamed file is the same piece and a rewritten one is not.
    """

    system: str
    corpus: str
    file: str
    piece: str
    clips: tuple[Performance, ...]
    sections: tuple[int, int] | None = None
    level: int | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.system, self.corpus, self.piece

    @property
    def group(self) -> tuple[str, str, int | None]:
        """Each listener gets an even share of each group."""
        return self.system, self.corpus, self.level


def read_stimuli(
    folders: Sequence[Folder], design: Design, progress: bool | None = None
) -> tuple[list[Stimulus], list[NotationError]]:
    """All that can be played, and what was left out. A folder is a system, and each folder in it a corpus."""
    if isinstance(folders, str | os.PathLike) or not folders:
        raise ValueError("folders is a list of one or more folders")
    stimuli: dict[tuple[str, str, str], Stimulus] = {}
    left_out: list[NotationError] = []
    for system, corpus, root in _named(folders):
        report, playable = Report(), False
        for path in tqdm(find_files(root, report), **progress_bar("reading", progress)):
            within = Path(path.name) if path == root else path.relative_to(root)
            own_corpus = corpus or printable(within.parts[0] if within.parent.parts else "")
            pieces = read_file(path, report, tunes=design.of_pairs)
            for index, music in enumerate(pieces):
                suffix = f"[{index}]" if len(pieces) > 1 else ""
                labels = system, own_corpus, printable(within.as_posix() + suffix)
                try:
                    for stimulus in _stimuli(labels, music, design):
                        playable = True
                        earlier = stimuli.setdefault(stimulus.key, stimulus)
                        if earlier is not stimulus and not design.of_pairs:
                            raise NotationError("a duplicate", f"it sounds as {earlier.file} does")
                except NotationError as error:
                    report.problems.append(error.at(source=f"{path}{suffix}"))
            limits.check(len(stimuli), MOST_STIMULI, "pieces or pairs in a study")
        if not playable:
            cause = report.problems[0] if report.problems else "it has no MIDI, ABC or score files"
            raise ValueError(f"nothing in {root} can be played: {cause}")
        left_out += report.problems
    for stimulus in stimuli.values():
        if max(clip.seconds for clip in stimulus.clips) > MOST_SECONDS + 1e-6:
            name = f"{stimulus.file} of {stimulus.system}"
            raise ValueError(
                f"{name} lasts over {MOST_SECONDS} seconds; set the seconds to play of each piece"
            )
    return list(stimuli.values()), left_out


def _named(folders: Sequence[Folder]) -> list[tuple[str, str, Path]]:
    named: dict[tuple[str, str], Path] = {}
    for folder in (os.fspath(one) for one in folders):
        label, _, path = (
            ("", "", folder) if os.path.exists(folder) or "=" not in folder else folder.partition("=")
        )
        if not os.path.exists(path := os.path.expanduser(path)):
            raise FileNotFoundError(f"no such file or folder: {path or folder}")
        root = Path(os.path.abspath(path))
        system, _, corpus = map(printable, label.partition("/"))
        system = system or printable(root.name if root.is_dir() else root.stem)
        if (system, corpus) in named:
            raise ValueError(
                f"{named[system, corpus]} and {path} would both be named {system}; "
                "name each as SYSTEM=FOLDER or SYSTEM/CORPUS=FOLDER"
            )
        named[system, corpus] = Path(path)
    return [(*names, root) for names, root in named.items()]


def _stimuli(labels: tuple[str, str, str], music: Music, design: Design) -> Iterator[Stimulus]:
    if not design.of_pairs:
        clip = _clip(_played(music.played_bars(), design) if isinstance(music, Tune) else music, design)
        if not len(clip):
            raise NotationError("silent")
        yield Stimulus(*labels, _digest(clip), (clip,))
        return
    assert isinstance(music, Tune)
    limits.check(len(music.form.bars), MOST_SECTIONS, "sections for a study of pairs")
    sections = {
        at: clip
        for at, section in enumerate(section_slices(music.bars))
        if len(bars := music.bars[section]) > 1  # an upbeat before a repeat sign is a section, but no passage
        and len(clip := _clip(_played(_last_pass(bars), design), design))
    }
    if len(sections) < 2:
        raise NotationError("fewer than two sections to compare")
    for one, other in combinations(sections, 2):
        clips = sections[one], sections[other]
        yield Stimulus(
            *labels, _digest(*clips), clips, (one + 1, other + 1), music.form.similarity[other][one]
        )


def _last_pass(bars: Sequence[Bar]) -> Sequence[Bar]:
    """A section once through, by its last ending."""
    endings = [at for at, bar in enumerate(bars) if bar.ending]
    return [*bars[: endings[0]], *bars[endings[-1] :]] if endings else bars


def _played(bars: Sequence[Bar], design: Design) -> Performance:
    tempo = Tempo(per_minute=design.tempo)
    steady = [
        Bar([replace(event, context=event.context._replace(tempo=tempo)) for event in bar.events])
        for bar in bars
    ]
    return perform(steady, design.chords)


def _clip(performance: Performance, design: Design) -> Performance:
    """From the first note, since a silent lead-in is a mark of some sources, to the design's limit."""
    start, limit = performance.notes["onset"][:1].sum(), design.seconds or np.inf
    notes = performance.excerpt(start, start + limit).notes
    return Performance(notes[notes["onset"] < limit - 1e-6])  # rounding must not let in a note on the limit


def _digest(*clips: Performance) -> str:
    """Of whole milliseconds, which are the same on every machine."""
    digest = hashlib.sha256()
    for notes in (clip.notes for clip in clips):
        columns = (1000 * notes["onset"], notes["pitch"], 1000 * notes["duration"], notes["velocity"])
        # Written music has times right between two milliseconds, where rounding error must not choose.
        digest.update((np.column_stack(columns) + 0.501).astype("<i8").tobytes() + b"|")
    return digest.hexdigest()[:16]
