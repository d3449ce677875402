"""What the cards say of every model of one kind."""

from typing import NamedTuple


class System(NamedTuple):
    what: str
    tokens: str
    call: str
    limits: str
    citation: str


SYSTEMS = {
    "tunesformer": System(
        what="A TunesFormer: it writes tunes in ABC to a requested form.",
        tokens="Its control codes are placed as {}.",
        call='form="AABA", key="D", meter="6/8", seed=1',
        limits="It writes one voice, with at most 8 sections of at most 32 bars, and no ornaments or slurs.",
        citation="S. Wu and M. Sun, *TunesFormer: Forming Tunes with Control Codes*, arXiv 2301.02884, 2023.",
    ),
    "music-transformer": System(
        what="A Music Transformer: it continues MIDI pieces, note by note.",
        tokens="It uses the {} notation.",
        call="seconds=20, seed=1",
        limits="It plays one piano track, with no percussion, and knows no bars or beats.",
        citation=(
            "C.-Z. A. Huang et al., *Music Transformer: Generating Music with Long-Term Structure*, ICLR, 2019."
            "\n\nG. S. Gomes, *Explicit Representation of Note Duration Improves Structural Similarity in "
            "Transformer Models*, UFMG, 2023."
        ),
    ),
}

USAGE = """\
import ritornello
from transformers import pipeline

[result] = pipeline("music-generation", model=".")({call})
result["music"].save("music.mid")"""

PRIMED_USAGE = """\
from ritornello.notation import Performance
from transformers import pipeline

primer = Performance([(0.0, 60, 0.5, 80), (0.5, 64, 0.5, 80)])  # or the path of a MIDI file
[result] = pipeline("music-generation", model=".")(primer, max_new_tokens=256, seed=1)
result["music"].save("music.mid")"""

STOCK_USAGE = """\
import re
from transformers import pipeline

[result] = pipeline("text-generation", model=".")("[SECS_2]", max_new_tokens={tokens})
print("X:1\\n" + re.sub(r"\\[(SECS|BARS|SIM)_\\d+\\]", "", result["generated_text"]))"""
