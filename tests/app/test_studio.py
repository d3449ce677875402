import numpy as np
import pytest
from bs4 import BeautifulSoup

from ritornello.app import views
from ritornello.app.studio import Studio
from ritornello.app.uploads import read_opening, read_primer
from ritornello.notation import Performance, read_abc, read_midi, read_score
from tests.music import pitches, same_notes, tune

BOOK = "X:1\nT:Reel\nM:2/4\nL:1/8\nK:G\nD|:GA Bc|d2 B2|c2 A2|B2 G2|E4|D3 D:|\n\nX:2\nK:C\nCDEF|\n"


@pytest.fixture(scope="module")
def studio():
    return Studio()


def test_a_tune_has_the_chosen_form_key_and_meter_and_its_seed_makes_it_again(studio):
    piece = studio.write_tune("AABA", "E dorian", "6/8", seed_text="1")
    music = piece.music
    assert (music.labels, str(music.key), str(music.meter)) == (list("AABA"), "Edor", "6/8")
    assert all(bar.events[0].symbol for bar in music.bars)
    piece = studio.write_tune("A2", "C", "3/4", chords=False)
    assert studio.write_tune("A2", "C", "3/4", chords=False, seed_text=str(piece.seed)).music == piece.music


def test_the_downloads_are_the_piece_and_its_title_stays_text(studio, tmp_path):
    title = "../<b>Été</b> 100%"
    piece = studio.write_tune("A2", "D", "3/4", title=title, seed_text="1")
    html, files = views.present(piece, tmp_path)
    assert BeautifulSoup(html, "html.parser").h1.text == title
    assert {path.name for path in tmp_path.iterdir()} == {f"b-été-b-100{kind}" for kind in views.DOWNLOADS}
    assert read_abc(files[".abc"]) == [piece.music]
    assert same_notes(read_midi(files[".mid"]), piece.music.to_performance(chords=True))
    assert same_notes(read_score(files[".musicxml"]), piece.music.to_performance())
    images = BeautifulSoup(views.structure(piece), "html.parser").select("img")
    assert [image["alt"] for image in images] == ["Self-similarity", "Scape plot"]


def test_an_uploaded_opening_is_kept_with_its_key_and_meter(studio, tmp_path):
    (path := tmp_path / "book.ABC").write_text(BOOK, encoding="utf-16", newline="\r\n")
    opening, remark = read_opening(str(path))
    assert "the first tune of the 2 in book.ABC" in remark
    music = studio.write_tune("A", "D major", "6/8", opening=opening, seed_text="1").music
    assert (music.title, str(music.key), str(music.meter)) == ("Reel", "G", "2/4")
    assert pitches(music)[:11] == [62, 67, 69, 71, 72, 74, 71, 72, 69, 71, 67]


def test_a_primer_is_kept_from_its_first_note(studio, tmp_path):
    Performance([(20 + at, 60 + at, 0.9, 80) for at in range(9)]).save(path := tmp_path / "late.mid")
    music, _, remarks = studio.play_piano(str(path), 3, 5, seed_text="1")
    kept = music.notes[music.notes["onset"] < 1.9]
    np.testing.assert_allclose(kept[["onset", "pitch"]].tolist(), [(0, 60), (1, 61)], atol=0.006)
    assert music.seconds == pytest.approx(7.9, abs=1)
    assert remarks[0] == "The first 3 seconds are from late.mid."
    assert set(views.present(studio.play_piano(None, 3, 5), tmp_path)[1]) == {".html", ".mid", ".wav", ".svg"}


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"form": " "}, "choose a form"),
        ({"form": "verse"}, "capital letters"),
        ({"form": "A99"}, "1 to 32 bars"),
        ({"key": "H"}, "key"),
        ({"meter": "waltz"}, "meter"),
        ({"seed_text": "-1"}, "whole number"),
        ({"temperature": 0}, "temperature must be from 0.5 to 1.5"),
        ({"opening": "A" * 5000}, "4,000 characters"),
        ({"title": "A" * 101}, "100 characters"),
    ],
)
def test_a_bad_choice_is_named(studio, choice, cause):
    with pytest.raises(ValueError, match=cause):
        studio.write_tune(**{"form": "AB", "key": "D", "meter": "6/8"} | choice)


def test_an_opening_is_never_the_name_of_a_file(studio, tmp_path):
    tune("CE|G2|").save(path := tmp_path / "private.abc")
    assert studio.write_tune("A4", "", "", opening=path.read_text().replace("|]", "|")).music
    with pytest.raises(ValueError):
        studio.write_tune("A4", "", "", opening=str(path))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("song.mp3", b"ID3", "must end in .mid"),
        ("page.mid", b"<html>", "MIDI"),
        ("rests.abc", b"X:1\nK:C\nz4|", "no notes"),
        ("silent.mid", None, "no pitched notes"),
        ("large.mid", bytes(2**21 + 1), "over the limit of 2,097,152 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_named_without_the_servers_folder(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content or Performance().to_midi())
    with pytest.raises(ValueError, match=f"^{name}.*{cause}"):
        read_primer(str(tmp_path / name), 10)


def test_a_model_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="not a model of tunes"):
        Studio(tune_model="music-transformer-pop")
