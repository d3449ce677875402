"""abc2midi as an oracle, with its ornaments, swing and accompaniment turned off."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
import symusic

needed = pytest.mark.skipif(not shutil.which("abc2midi"), reason="abc2midi (abcmidi) is not installed")
_FIELD = re.compile(r"\s*(?:%|(?![A-Ga-g]:[|:])[A-Za-z+]:)")
_ORNAMENT = re.compile(r"""("[^"]*"|\[[A-Za-z]:[^\]]*\])|![^!\s|:]+!|[~.H-WY]""")
_REPEAT = re.compile(r"""("[^"]*"|\[[A-Za-z]:[^\]]*\]|\(\d[:\d]*)|(?:[:|][:|\]]*|\[(?=\d))(?: *\d[\d,-]*)?""")
_SETTINGS = "%%MIDI ratio 3 1\n%%MIDI chordattack 0\n"


def _plain(abc, repeats):
    lines = []
    for line in re.sub(r"(?s)%%begintext.*?(%%endtext|$)", "", abc).splitlines():
        if line.startswith(("R:",) if repeats else ("R:", "P:")) or re.match("%%MIDI (?!transpose)", line):
            continue
        if not _FIELD.match(line):
            line = _ORNAMENT.sub(lambda match: match[1] or "", line)
            line = line if repeats else _REPEAT.sub(lambda match: match[1] or "|", line)
        lines.append(line)
    text = "\n".join(line for line in lines if line.strip()) + "\n"
    return re.sub(r"(?m)^K:.*\n", lambda key: key[0] + _SETTINGS, text, count=1)


def play(abc, repeats=True):
    """The first voice as sorted rows of (onset, pitch), and what abc2midi printed."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.abc"), Path(folder, "out.mid")
        source.write_text(_plain(abc, repeats), encoding="utf-8")
        command = ["abc2midi", source, "-NGRA", "-NFER", "-NGUI", "-o", target]
        messages = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=30
        ).stdout
        try:
            tracks = [track for track in symusic.Score(target, ttype="second").tracks if track.notes]
        except (RuntimeError, ValueError, OSError):
            tracks = []
    notes = {(note.time, note.pitch) for note in tracks[0].notes} if tracks else ()
    return np.array(sorted(notes)).reshape(-1, 2), messages


def rows(performance):
    return np.column_stack((performance.notes["onset"], performance.notes["pitch"]))


def agree(ours, theirs):
    """Equal pitches, and onsets within 20 ms and 0.2%: abc2midi rounds each length to its own ticks."""
    return (
        ours.shape == theirs.shape
        and np.array_equal(ours[:, 1], theirs[:, 1])
        and np.allclose(ours[:, 0], theirs[:, 0], rtol=0.002, atol=0.02)
    )
