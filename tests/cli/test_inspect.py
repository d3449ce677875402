import json
import re
from pathlib import Path

import pytest

from ritornello.notation import Performance, parse_abc

TUNE = "X:1\nT:<b>Été</b>\nM:2/4\nL:1/4\nK:G\nGA|Bc||GA|Bc|]\n"


@pytest.fixture
def inspect(ritornello, capsys):
    def inspect(*arguments):
        assert ritornello("inspect", *arguments, "--format", "json") == 0
        out, err = capsys.readouterr()
        return json.loads(out), err

    return inspect


def test_a_tune(ritornello, inspect, capsys):
    Path("tune.abc").write_text(TUNE, encoding="utf-8")
    [tune], _ = inspect("tune.abc")
    assert tune["form"] == {"labels": ["A", "A"], "bars": [2, 2], "similarity": [[], [10]]}
    assert tune["codes"] == "[SECS_2][BARS_2][SIM_10][BARS_2]"
    assert (tune["notes"], tune["seconds"], tune["metrics"]["pitch_class_entropy"]) == (8, 4, 2)
    assert "".join(tune["tokens"]["abc"]).startswith(tune["codes"] + "L:")
    assert ritornello("inspect", "tune.abc") == 0
    text = capsys.readouterr().out
    for row in ("Title +<b>Été</b>", "Form +A A", "A +2 +10", "PCE +2.000", "Tokens, duration +24"):
        assert re.search(f"^{row}$", text, re.MULTILINE), row


def test_a_midi_file(inspect):
    Performance([(0.5, 60, 0.25, 80)]).save("song.mid")
    [song], _ = inspect("song.mid")
    assert song["tokens"] == {
        "duration": ["TimeShift_50", "Velocity_20", "NoteOn_60", "Duration_25"],
        "note-off": ["TimeShift_50", "Velocity_20", "NoteOn_60", "TimeShift_25", "NoteOff_60"],
    }
    assert "form" not in song


def test_a_score_has_its_notes_and_its_top_voice(inspect):
    parse_abc(TUNE)[0].save("tune.musicxml")
    (whole, top), _ = inspect("tune.musicxml", "--no-tokens")
    assert (whole["notes"], top["form"]["bars"], "tokens" in top) == (8, [2, 2], False)


def test_what_a_piece_cannot_have_costs_only_that(ritornello, inspect):
    Path("book.abc").write_text(TUNE + "\nX:2\nK:C\n" + "CD||" * 9, encoding="utf-8")
    [tune], said = inspect("book.abc", "--tune", "2")
    assert said == "warning: no codes for book.abc, tune 2: more than 8 sections, which no code can say\n"
    assert (len(tune["form"]["bars"]), list(tune["tokens"])) == (9, ["duration", "note-off"])
    assert (
        ritornello("inspect", "book.abc", "--tune", "3")
        == "error: there is no tune 3: 2 can be read in book.abc"
    )
    assert "is an input" in ritornello("inspect", "book.abc", "-o", "book.abc", "--force")
    assert "is a folder" in ritornello("inspect", ".")
