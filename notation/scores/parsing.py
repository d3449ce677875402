"""Has music21 parse a score, within our limits and with our errors."""

import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import music21

from ritornello.notation import limits
from ritornello.notation.errors import NotationError

T = TypeVar("T")


def read_parts(path: str | os.PathLike[str], convert: Callable[[Any, list[Any]], T]) -> T:
    """What `convert` makes of a score and its pitched parts, which are at sounding pitch and have measures."""
    size = os.path.getsize(path)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = max(size, sum(member.file_size for member in archive.infolist()))
        limits.check(size, limits.SCORE_BYTES, "bytes")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            score = _parse(os.fspath(path))
            if isinstance(score, music21.stream.Opus):
                raise NotationError("the file holds several scores")
            parts = [part for part in score.parts if _is_pitched(part)]
            if not parts:
                raise NotationError("the score has no pitched notes")
            for part in parts:
                part.toSoundingPitch(inPlace=True)
                if not part.hasMeasures():
                    part.makeMeasures(inPlace=True)
            return convert(score, parts)
    except NotationError as error:
        raise error.at(source=os.fspath(path)) from None
    except Exception as error:  # music21 and the parsers under it raise many kinds for a damaged file
        raise NotationError("not a readable score", str(error), source=os.fspath(path)) from error


def _parse(path: str) -> Any:
    if path.lower().endswith(".krn"):
        score: Any = music21.converter.parseFile(path, format="humdrum", forceSource=True, storePickle=False)
        for part in list(score[music21.stream.Part]):  # the last bar line opens a measure with nothing in it
            last = part.getElementsByClass(music21.stream.Measure).last()
            if last is not None and not last.recurse().notesAndRests:
                part.remove(last)
        return score
    is_archive = zipfile.is_zipfile(path)
    root = ElementTree.fromstring(
        music21.converter.ArchiveManager(path).getData() if is_archive else Path(path).read_bytes()
    )
    if root.tag != "score-partwise":
        raise NotationError("not a partwise MusicXML score", f"it starts with <{root.tag}>")
    _make_time_explicit(root)
    return music21.musicxml.xmlToM21.MusicXMLImporter().xmlRootToScore(root)


def _make_time_explicit(root: ElementTree.Element) -> None:
    """Rewrite what music21 would play at the wrong time, or play although it is silent."""
    for element in [
        *root.iter("forward"),
        *(note for note in root.iter("note") if note.find("cue") is not None),
    ]:
        for tag in ("pitch", "rest", "tie", "accidental", "notations"):
            element[:] = [child for child in element if child.tag != tag]
        element.tag = "note"
        element.set("print-object", "no")
        element.insert(0, ElementTree.Element("rest"))
    for rest in root.iter("rest"):
        rest.attrib.pop("measure", None)  # or it would fill the meter even in an upbeat
    for direction in root.iter("direction"):
        if direction.find("sound[@tempo]") is not None:  # what is played, where a printed mark may be words
            direction[:] = [child for child in direction if child.find("metronome") is None]
            direction.insert(0, ElementTree.fromstring("<direction-type><words/></direction-type>"))


def _is_pitched(part: Any) -> bool:
    is_drums = part[music21.clef.PercussionClef] or part[music21.instrument.UnpitchedPercussion]
    return not is_drums and any(sounding(part.recurse()))


def sounding(stream: Any) -> Iterator[Any]:
    """Notes and chords, less chord symbols and grace notes."""
    for element in stream.notes:
        is_pitched = isinstance(element, music21.note.Note | music21.chord.Chord)
        if is_pitched and element.quarterLength and not isinstance(element, music21.harmony.Harmony):
            yield element
