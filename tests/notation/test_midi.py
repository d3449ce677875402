import io
import struct

import mido
import numpy as np
import pytest
import symusic

from ritornello.notation import NotationError, Performance, limits, read_midi
from tests.music import random_performance, same_notes, smf, tune

NOTE = "00903c50 64803c00"


@pytest.mark.parametrize(
    ("data", "notes"),
    [
        (smf("00903c50 64ff51030f4240 64803c00"), [(0, 60, 1.5, 80)]),  # the tempo halves inside the note
        (smf(NOTE, "00904050 64804000", layout=2), [(0, 60, 0.5, 80), (0.5, 64, 0.5, 80)]),
        (smf("00ff51030f4240" + NOTE, NOTE, layout=2), [(0, 60, 1, 80), (1, 60, 0.5, 80)]),
        (smf("00903c50 00f0037e7ff7 643c00"), [(0, 60, 0.5, 80)]),  # running status over a sysex
        (smf("00903c50 00c005 00d040 00e00040 00a03c10 64803c00"), [(0, 60, 0.5, 80)]),
        (smf("00903c50 64b07b00 64b00740"), [(0, 60, 0.5, 80)]),  # all notes off
        (smf("00b0407f 00903c50 32b07b00 32b04000 64b00740"), [(0, 60, 0.5, 80)]),  # which the pedal outlasts
        (smf("00b0407f 00903c50 64b07800 64b04000"), [(0, 60, 0.5, 80)]),  # all sound off, which it does not
        (smf("00b0407f 00903c50 32803c00 32b07900 64b00740"), [(0, 60, 0.5, 80)]),  # reset controllers
        (smf(NOTE, "00b07b00"), [(0, 60, 0.5, 80)]),  # another track's opening reset
        (smf("00b0403f" + NOTE + "64b04000"), [(0, 60, 0.5, 80)]),  # 63 is pedal up
        (smf("00ff210101 00b0407f 7fb04000", NOTE), [(0, 60, 0.5, 80)]),  # a pedal on another port
        (smf("00903c50 64903c5a 00803c00 64803c00"), [(0, 60, 0.5, 80), (0.5, 60, 0.5, 90)]),
        (smf("00903c50 1e803c00", division=0xE301), [(0, 60, 1.001, 80)]),  # 29.97 frames a second
        (smf(NOTE)[:14] + b"XFIH\0\0\0\2ab" + smf(NOTE)[14:], [(0, 60, 0.5, 80)]),
        (smf(NOTE) + b"\x1a" * 40, [(0, 60, 0.5, 80)]),
        (b"\0" * 128 + smf(NOTE), [(0, 60, 0.5, 80)]),  # MacBinary
        (
            smf(NOTE) + smf("00904050 64804000")[14:],
            [(0, 60, 0.5, 80), (0, 64, 0.5, 80)],
        ),  # an undeclared track
    ],
)
def test_the_standard(data, notes):
    assert np.allclose(read_midi(data).notes.tolist(), notes)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no MThd"),
        (smf(NOTE)[:10], "inside its header"),
        (smf(NOTE, NOTE)[:-20], "tracks are missing"),
        (smf(NOTE) + smf(NOTE), "two files"),
        (smf(NOTE, division=0), "time division"),
        (smf("003c50"), "status byte"),
        (smf("00f4"), "no MIDI file may hold"),
        (smf("8181818100903c50"), "longer than four"),
        (smf("00ff5103000000"), "tempo"),
        (smf("00ff017f"), "middle of an event"),
        (smf("00903c50 ffffff7f803c00"), "limit of 86,400 seconds"),
        (smf("00903c50" + "003c50" * limits.NOTES), "limit of 2,000,000 notes"),
        (bytes(limits.MIDI_BYTES + 1), "bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, cause):
    with pytest.raises(NotationError, match=cause):
        read_midi(data)


@pytest.mark.parametrize("seed", range(10))
def test_a_round_trip_keeps_overlapping_notes_apart_for_every_reader(seed):
    performance = random_performance(seed, notes=150)
    data = performance.to_midi()
    expected = sorted(performance.notes.tolist(), key=lambda note: (note[1], note[3], note[2]))
    theirs = [
        (n.time, n.pitch, n.duration, n.velocity)
        for t in symusic.Score.from_midi(data, "second").tracks
        for n in t.notes
    ]
    for notes in (read_midi(data).notes.tolist(), theirs):
        assert np.allclose(sorted(notes, key=lambda note: (note[1], note[3], note[2])), expected, atol=1e-3)


def test_more_unisons_than_channels_survive():
    performance = Performance([(index / 10, 60, 9 - index / 5, 80) for index in range(40)])
    assert same_notes(read_midi(performance.to_midi()), performance)


@pytest.mark.parametrize("seed", range(5))
def test_onsets_under_a_tempo_map_agree_with_mido(seed):
    rng = np.random.default_rng(seed)
    file = mido.MidiFile(ticks_per_beat=int(rng.integers(24, 2000)))
    file.add_track().extend(
        mido.MetaMessage("set_tempo", tempo=int(rng.integers(1e5, 2e6)), time=int(rng.integers(900)))
        for _ in range(20)
    )
    track = file.add_track()
    for _ in range(50):
        track += [
            mido.Message(kind, note=60, time=int(rng.integers(1, 200))) for kind in ("note_on", "note_off")
        ]
    buffer = io.BytesIO()
    file.save(file=buffer)
    times = np.cumsum([message.time for message in file])[[message.type == "note_on" for message in file]]
    assert np.allclose(read_midi(buffer.getvalue()).notes["onset"], times)


def test_a_tune_is_saved_with_its_tempo_key_and_bar_lines(tmp_path):
    jig = tune("A|dfa afd|e3 e2:|", "T:Jig\nM:6/8\nL:1/8\nQ:3/8=100\nK:Bm")
    jig.save(tmp_path / "jig.MID")
    meta = [message for message in mido.MidiFile(tmp_path / "jig.MID") if message.is_meta]
    assert [message.tempo for message in meta if message.type == "set_tempo"] == [400_000]
    assert [message.key for message in meta if message.type == "key_signature"] == ["Bm"]
    assert [(m.numerator, m.denominator) for m in meta if m.type == "time_signature"] == [(1, 8), (6, 8)]
    assert same_notes(read_midi(tmp_path / "jig.MID"), jig.to_performance())


def test_a_format_that_cannot_be_written_leaves_the_file_alone(tmp_path):
    (tmp_path / "a.abc").write_text("mine")
    with pytest.raises(NotationError, match=r"\.mid"):
        random_performance(0).save(tmp_path / "a.abc")
    assert (tmp_path / "a.abc").read_text() == "mine"


@pytest.mark.parametrize(
    "note",
    [(-1, 60, 1, 80), (0, 128, 1, 80), (0, 60.5, 1, 80), (0, 60, 0, 80), (0, 60, np.nan, 80), (0, 60, 1, 0)],
)
def test_impossible_notes_are_refused(note):
    with pytest.raises(NotationError, match="note 2"):
        Performance([(0, 60, 1, 80), note])


def test_every_sample_file_is_read(shared):
    files = sorted((shared / "format-tests/midi").glob("*.mid"))
    scales = [
        read_midi(path).notes["pitch"].tolist()
        for path in files
        if "vlq" in path.name or "running" in path.name
    ]
    assert scales == [[60, 62, 64, 65, 67, 69, 71, 72]] * 5
    assert sum(len(read_midi(path)) for path in files) > 10_000


def test_riff_chunks_before_the_data_are_skipped():
    data = smf(NOTE)
    riff = (
        b"RMID" + b"LIST" + struct.pack("<I", 5) + b"MThd!\0" + b"data" + struct.pack("<I", len(data)) + data
    )
    assert len(read_midi(b"RIFF" + struct.pack("<I", len(riff)) + riff)) == 1
