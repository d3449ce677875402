import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from bs4 import BeautifulSoup

from ritornello.notation import NotationError, Performance
from tests.music import tune
from tests.notation.rendering.sight_reading import find

TITLE = '</title><script>alert("x")</script> & $1 or $2 <img src=x>'


def sound_in(page):
    content = base64.b64decode(page.audio["src"].removeprefix("data:audio/mpeg;base64,"))
    return *soundfile.read(io.BytesIO(content)), len(content)


@pytest.mark.parametrize("chords", [False, True])
def test_a_page_holds_the_score_and_the_sound_and_asks_for_nothing(chords, tmp_path):
    music = tune('|:"Bb"Bd|"F"cA:|', f"T:{TITLE}\nC:{TITLE}\x01\nM:2/4\nL:1/4\nK:F")
    music.save(tmp_path / "tune.html", chords=chords)
    text = (tmp_path / "tune.html").read_text(encoding="utf-8")
    page = BeautifulSoup(text, "html.parser")
    assert page.title.text == page.h1.text == TITLE and TITLE in page.p.text
    assert not page.select("script, img") and len(page.select(".note")) == 4
    addresses = [tag[name] for name in ("src", "href") for tag in page.select(f"[{name}]")]
    for address in addresses + re.findall(r"url\((.*?)\)", text):
        assert address.startswith("data:") or page.find(id=address.removeprefix("#"))
    samples, _, size = sound_in(page)
    wav = music.to_wav(chords=chords)
    assert np.corrcoef(samples, soundfile.read(io.BytesIO(wav))[0])[0, 1] > 0.99
    assert size < len(wav) / 8

    music.save(tmp_path / "tune.svg")
    assert ElementTree.parse(tmp_path / "tune.svg").find("{*}text").text == TITLE


def test_a_piano_roll_puts_each_note_at_its_time_and_pitch(tmp_path):
    Performance([(5, 60, 5, 30), (15, 72, 10, 120), (35, 60, 5, 30)]).save(tmp_path / "roll.svg")
    seen = []
    for row in ElementTree.parse(tmp_path / "roll.svg").findall("{*}svg"):
        marks = {
            text.text: (float(text.get("x")), float(text.get("y"))) for text in row.findall(".//{*}text")
        }
        clock = [(x, int(name[2:])) for name, (x, _) in marks.items() if ":" in name]
        for box in find(row, "notes")[0]:
            x, y, width = (float(box.get(name)) for name in ("x", "y", "width"))
            start, end = np.interp([x, x + width], *zip(*clock, strict=True)).round(1)
            [name] = (name for name, (_, height) in marks.items() if abs(height - y - 6) < 2)
            seen.append((name, start, end, int(box.get("fill")[1:3], 16) < 80))
    assert seen == [("C4", 5, 10, False), ("C5", 15, 20, True), ("C5", 20, 25, True), ("C4", 35, 40, False)]


@pytest.mark.parametrize("notes", [[], [(0, 0, 0.001, 1), (0, 127, 0.001, 127)]])
@pytest.mark.parametrize("name", ["roll.svg", "roll.html"])
def test_any_performance_can_be_shown(notes, name, tmp_path):
    Performance(notes).save(tmp_path / name)
    assert f"{len(notes)} notes" in (tmp_path / name).read_text(encoding="utf-8")


def test_too_long_a_roll_is_refused(tmp_path):
    with pytest.raises(NotationError, match="7,200 seconds"):
        Performance([(8000, 60, 1, 80)]).save(tmp_path / "roll.svg")


def test_a_notebook_shows_the_music_with_a_player():
    page = BeautifulSoup(tune('"C"CE|G2|')._repr_html_(), "html.parser")
    samples, rate, _ = sound_in(page)
    assert len(page.select(".note")) == 3 and len(samples) / rate == pytest.approx(2.25, abs=0.01)
    assert tune("A2|" * 2001)._repr_html_() is None


def test_a_notebook_shows_the_start_of_long_music_and_says_so(monkeypatch):
    monkeypatch.setattr("ritornello.notation.rendering.page.NOTEBOOK_SECONDS", 3)
    music = Performance([(0, 60, 9000, 80), (8000, 62, 1, 80)])
    page = BeautifulSoup(music._repr_html_(), "html.parser")
    samples, rate, _ = sound_in(page)
    assert "The first 3 of 9,000 seconds" in page.text and len(samples) / rate < 4
    assert len(page.select(".notes rect")) == 1 and music.seconds == 9000
