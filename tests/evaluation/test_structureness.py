import csv
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ritornello.evaluation import chromagram, measure, scape_plot, self_similarity, structureness
from ritornello.evaluation.scape import indicators
from ritornello.notation import NotationError, Performance, parse_abc
from tests.evaluation import textbook
from tests.evaluation.examples import in_form, melody, wandering

NOTHING = {"short": 0.0, "medium": 0.0, "long": 0.0}


def band_maxima(scape):
    return [scape[rows].max(initial=0) for rows in (slice(5, 16), slice(15, 30), slice(29, 256))]


def random_matrix(seed, size, density, levels=0):
    """With few `levels`, scores tie everywhere."""
    rng = np.random.default_rng(seed)
    values = rng.integers(0, levels + 1, (size, size)) / levels if levels else rng.random((size, size))
    matrix = np.where(rng.random((size, size)) < density, values, -2.0)
    np.fill_diagonal(matrix, 1)
    return matrix


@pytest.mark.parametrize("name", ["007", "ArtPepper_InAMellowTone", "DexterGordon_Dextivity"])
def test_equals_the_reference(shared, name):
    reference = np.load(shared / "reference" / "structureness" / f"{name}.npz")
    matrix = self_similarity(reference["chroma"])
    np.testing.assert_allclose(matrix, reference["ssm"], rtol=0, atol=1e-10)
    np.testing.assert_allclose(scape_plot(matrix), reference["scape"], rtol=0, atol=1e-10)
    np.testing.assert_allclose(list(indicators(matrix).values()), reference["indicators"], rtol=0, atol=1e-10)


def test_notes_follow_the_audio_route(shared):
    rows = csv.DictReader(
        (shared / "reference" / "structureness" / "audio_route.csv").read_text().splitlines()
    )
    rows = [row for row in rows if not row["file"].startswith("maestro")][::6]
    ours = measure("structureness", [shared / "data" / row["file"] for row in rows])
    for band in NOTHING:
        theirs = np.array([float(row[band]) for row in rows])
        assert np.corrcoef(ours[f"{band}_values"], theirs)[0, 1] >= 0.93
        assert np.abs(ours[f"{band}_values"] - theirs).mean() <= 0.035


@pytest.mark.parametrize("frames", [17, 22, 79, 81, 163, 300])
def test_matrix_equals_the_textbook(frames):
    chroma = np.random.default_rng(frames).random((12, frames)) ** 6
    chroma[:, 100:140] = 0
    np.testing.assert_allclose(self_similarity(chroma), textbook.self_similarity(chroma), rtol=0, atol=1e-9)


@settings(max_examples=150)
@given(
    st.integers(0, 999),
    st.integers(1, 21),
    st.sampled_from([0, 0.25, 0.6, 0.9, 1]),
    st.sampled_from([0, 1, 4]),
)
def test_scape_equals_the_textbook_even_in_ties(seed, size, density, levels):
    matrix = random_matrix(seed, size, density, levels)
    np.testing.assert_array_equal(scape_plot(matrix), textbook.scape_plot(matrix))


def test_long_segments_equal_the_textbook():
    matrix = self_similarity(chromagram(in_form("ABACAB")))
    scape, rng = scape_plot(matrix), np.random.default_rng(0)
    for length in rng.integers(9, 90, 60):
        start = rng.integers(len(matrix) - length + 1)
        assert scape[length - 1, start] == textbook.fitness(matrix[:, start : start + length].tolist())


@settings(max_examples=60)
@given(st.integers(0, 999), st.text("ABCDE", min_size=1, max_size=9), st.sampled_from([None, 0.3, 0.8]))
def test_pruning_keeps_each_bands_maximum(seed, letters, density):
    if density:
        matrix = random_matrix(seed, 15 * len(letters), density)
    else:
        matrix = self_similarity(chromagram(in_form(letters, seed)))
    assert list(indicators(matrix).values()) == band_maxima(scape_plot(matrix))


def test_an_exact_repeat_by_hand():
    # The first half explains the second perfectly: score 10/20 and coverage 10/20.
    matrix = np.where(np.tile(np.eye(10), (2, 2)), 1.0, -2.0)
    assert scape_plot(matrix)[9, 0] == pytest.approx(0.5)
    assert scape_plot(matrix)[19, 0] == 0


def test_max_length_gives_the_first_rows_with_any_threads():
    matrix = random_matrix(0, 50, 0.6)
    np.testing.assert_array_equal(
        scape_plot(matrix, max_length=13, workers=3), scape_plot(matrix, workers=1)[:13]
    )


def test_repeats_raise_it():
    repeated, through = structureness(in_form("ABABAB")), structureness(in_form("ABCDEF"))
    assert repeated["medium"] > through["medium"] + 0.15
    assert repeated["long"] > through["long"] + 0.15


def test_a_late_start_changes_nothing_and_another_key_little():
    notes = in_form("ABAB").notes
    original = structureness(Performance(notes))
    notes["onset"] += 64
    assert structureness(Performance(notes)) == pytest.approx(original)
    notes["pitch"] += 3
    assert structureness(Performance(notes)) == pytest.approx(original, abs=0.03)


@pytest.mark.parametrize("pitch", [40, 60, 69, 95])
def test_a_note_is_loudest_in_its_own_class(pitch):
    chroma = chromagram(melody([pitch], 1.0))
    assert chroma.shape == (12, 40)
    assert (chroma[:, :10].argmax(axis=0) == pitch % 12).all()
    np.testing.assert_allclose(np.linalg.norm(chroma, axis=0), 1)


def test_all_kinds_of_input_agree(tmp_path):
    text = "M:4/4\nL:1/4\nK:G\n|:GABc|d2B2|c2A2|G4|efge|d2B2|AGFA|G4:|"
    [tune] = parse_abc(text)
    tune.save(tmp_path / "a.abc")
    tune.save(tmp_path / "a.mid")
    expected = structureness(tune)
    assert expected["medium"] > 0.2
    for music in (text, text.encode(), tune.to_performance(), tune.to_midi(), *tmp_path.iterdir()):
        assert structureness(music) == pytest.approx(expected, abs=1e-6)


def test_empty_and_very_short_music():
    assert structureness(Performance()) == NOTHING
    assert structureness(melody([60], 0.01)) == NOTHING
    short = structureness(wandering(0, 30))
    assert short["short"] > 0
    assert short["long"] == 0
    assert self_similarity(np.zeros((12, 0))).shape == scape_plot(np.zeros((0, 0))).shape == (0, 0)
    np.testing.assert_array_equal(self_similarity(np.ones((12, 1))), [[1]])


@pytest.mark.parametrize("notes", [[(0, 60, 60, 80)], [(0, 0, 0.1, 1), (70, 127, 0.1, 127)]])
def test_a_drone_or_a_long_rest_is_in_range(notes):
    assert all(0 <= value < 1 for value in structureness(Performance(notes)).values())


def test_rounding_error_is_not_structure():
    assert set(np.unique(self_similarity(np.full((12, 400), 0.1)))) == {-2.0, 1.0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: self_similarity(np.ones((40, 12))), r"\(12, frames\)"),
        (lambda: self_similarity(np.full((12, 9), np.nan)), "finite"),
        (lambda: self_similarity(-np.ones((12, 9))), "negative"),
        (lambda: scape_plot(np.ones((3, 4))), "square"),
        (lambda: scape_plot(np.zeros((3, 3))), "diagonal"),
        (lambda: scape_plot(np.full((3, 3), np.nan)), "finite"),
        (lambda: scape_plot(np.eye(3), max_length=0), "max_length"),
        (lambda: scape_plot(np.eye(2401)), "limit of 2,400 frames"),
        (lambda: structureness(melody([60, 62], 3000)), "limit of 5,400 seconds"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_audio_is_measured_by_its_sound(tmp_path):
    pytest.importorskip("librosa")
    import soundfile

    music, rate = in_form("ABAB"), 16_000
    hertz = np.repeat(440 * 2 ** ((music.notes["pitch"] - 69) / 12), rate // 4)
    soundfile.write(
        tmp_path / "a.wav", np.pad(0.5 * np.sin(2 * np.pi * np.cumsum(hertz) / rate), (0, 3 * rate)), rate
    )
    soundfile.write(tmp_path / "b_silent.flac", np.zeros(rate), rate)
    (tmp_path / "c_broken.wav").write_text("no sound")
    assert structureness(tmp_path / "a.wav") == pytest.approx(structureness(music), abs=0.06)
    assert structureness(tmp_path / "b_silent.flac") == NOTHING
    with pytest.raises(NotationError, match=r"c_broken\.wav: unreadable audio"):
        structureness(tmp_path / "c_broken.wav")
    assert [one["cause"] for one in measure("structureness", tmp_path)["left_out"]] == [
        "silent",
        "unreadable audio",
    ]
    assert measure("pitch_class_entropy", tmp_path)["left_out"][0]["cause"] == "audio has no notes to count"


def test_audio_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)
    (tmp_path / "a.wav").touch()
    with pytest.raises(ValueError, match=r"ritornello\[audio\]"):
        structureness(tmp_path / "a.wav")
