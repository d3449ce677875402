import zipfile

import music21
import pytest

from ritornello.notation import NotationError, Performance, limits, parse_abc, read_score, read_score_tune
from tests.music import pitches, random_abc, same_notes, tune

KERN = """**kern\t**kern
*M2/4\t*M2/4
*k[f#]\t*k[f#]
*MM60\t*MM60
=1\t=1
2G\t4g
.\t[4f#
=2\t=2
2D\t4f#]
.\t4a
==\t==
*-\t*-
"""


@pytest.mark.parametrize("seed", range(8))
def test_a_tune_comes_back_from_musicxml_as_it_went(tmp_path, seed):
    [source] = parse_abc(random_abc(seed))
    source.save(tmp_path / "a.musicxml")
    assert read_score_tune(tmp_path / "a.musicxml").abc == source.abc
    assert same_notes(read_score(tmp_path / "a.musicxml"), source.to_performance())


def test_music21_itself_finds_the_same_notes(tmp_path):
    source = tune('G/|:"C"c5/4d/4e/|(3fgf-|1 f2:|2 f_B|]', "T:<b>&\nM:2/4\nL:1/4\nK:C")
    source.save(tmp_path / "a.musicxml")
    score = music21.converter.parse(tmp_path / "a.musicxml", forceSource=True, storePickle=False)
    notes = score.parts[0].expandRepeats().stripTies().flatten().getElementsByClass("Note")
    theirs = Performance((note.offset / 2, note.pitch.midi, note.quarterLength / 2, 80) for note in notes)
    assert same_notes(theirs, source.to_performance())
    assert score.metadata.bestTitle == "<b>&"


def test_a_performance_keeps_every_note(tmp_path):
    source = Performance(
        [(0.01, 60, 3.07, 80), (0.5, 60, 0.33, 80), (0.5, 63, 1.0, 80), (1.5, 63, 0.01, 80), (6, 30, 1, 80)]
    )
    source.save(tmp_path / "a.musicxml")
    assert same_notes(read_score(tmp_path / "a.musicxml"), source)


def test_kern(tmp_path):
    (tmp_path / "a.KRN").write_text(KERN)
    notes = read_score(tmp_path / "a.KRN").notes[["onset", "pitch", "duration"]].tolist()
    assert notes == [(0, 55, 2), (0, 67, 1), (1, 66, 2), (2, 50, 2), (3, 69, 1)]
    melody = read_score_tune(tmp_path / "a.KRN")
    assert (pitches(melody), str(melody.key), str(melody.meter), melody.title) == (
        [67, 66, 69],
        "G",
        "2/4",
        "",
    )


def test_a_compressed_chorale():
    path = music21.corpus.getWork("bach/bwv66.6")
    score = music21.converter.parse(path, forceSource=True, storePickle=False).stripTies()
    assert sorted(read_score(path).notes["pitch"]) == sorted(
        note.pitch.midi for note in score.recurse().notes
    )
    assert pitches(read_score_tune(path)) == [note.pitch.midi for note in score.parts[0].recurse().notes]


def test_damaged_and_oversized_scores_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text("<html>")
    with pytest.raises(NotationError, match=r"a\.xml: not a readable score"):
        read_score(tmp_path / "a.xml")
    with zipfile.ZipFile(tmp_path / "a.mxl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.xml", bytes(limits.SCORE_BYTES + 1))
    with pytest.raises(NotationError, match="over the limit"):
        read_score(tmp_path / "a.mxl")


def test_kern_with_a_split_spine_and_a_final_repeat(tmp_path):
    (tmp_path / "a.krn").write_text("**kern\n*M4/4\n=1\n2g\n*^\n2cc\t2c\n*v\t*v\n==:|!\n*-\n")
    melody = read_score_tune(tmp_path / "a.krn")
    assert (pitches(melody)[::2], len(pitches(melody)), melody.form.bars) == ([67, 67], 4, [1])


def test_musicxml_with_an_upbeat_a_gap_a_cue_and_a_tempo_in_words(tmp_path):
    def note(step, more=""):
        return (
            f"<note>{more}<pitch><step>{step}</step><octave>4</octave></pitch><duration>1</duration></note>"
        )

    start = "<attributes><divisions>1</divisions><time><beats>2</beats><beat-type>4</beat-type></time></attributes>"
    mark = "<metronome><beat-unit>quarter</beat-unit><per-minute>c. 60</per-minute></metronome>"
    tempo = f'<direction><direction-type>{mark}</direction-type><sound tempo="60"/></direction>'
    parts = {
        "A": [
            start + tempo + note("C"),
            note("D") + "<forward><duration>1</duration></forward>",
            note("E", "<cue/>") + note("F"),
        ],
        "B": [start + '<note><rest measure="yes"/><duration>1</duration></note>', note("G")],
    }
    names = "".join(f'<score-part id="{name}"><part-name/></score-part>' for name in parts)
    body = "".join(
        f'<part id="{name}">'
        + "".join(f'<measure number="{at}">{bar}</measure>' for at, bar in enumerate(bars))
        + "</part>"
        for name, bars in parts.items()
    )
    (tmp_path / "a.xml").write_text(f"<score-partwise><part-list>{names}</part-list>{body}</score-partwise>")
    assert read_score(tmp_path / "a.xml").notes[["onset", "pitch"]].tolist() == [
        (0, 60),
        (1, 62),
        (1, 67),
        (4, 65),
    ]
    assert read_score_tune(tmp_path / "a.xml").to_performance().notes["onset"].tolist() == [0, 1, 4]
