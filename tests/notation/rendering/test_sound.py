import io

import numpy as np
import pytest
import soundfile

from ritornello.notation import NotationError, Performance, read_midi
from tests.music import random_performance, tune


def heard(content):
    return soundfile.read(io.BytesIO(content))


def spectrum(samples, rate):
    """Magnitudes, and the pitch of each as a MIDI number."""
    size = 1 << 17
    hertz = np.fft.rfftfreq(size, 1 / rate)[1:]
    return abs(np.fft.rfft(samples * np.hanning(len(samples)), size))[1:], 69 + 12 * np.log2(hertz / 440)


def strength(samples, rate, pitch):
    magnitudes, pitches = spectrum(samples, rate)
    return magnitudes[abs(pitches - pitch) < 0.3].max() / magnitudes.max()


def test_every_key_of_the_piano_is_in_tune_and_on_time():
    keys = range(21, 109)
    samples, rate = heard(Performance([(0.3 + at, pitch, 0.5, 80) for at, pitch in enumerate(keys)]).to_wav())
    for at, pitch in enumerate(keys):
        second = samples[at * rate : (at + 1) * rate]
        onset = np.argmax(abs(second) > 0.1 * abs(second).max()) / rate
        assert 0.299 <= onset <= 0.312, pitch
        magnitudes, pitches = spectrum(second[int(0.3 * rate) : int(0.8 * rate)], rate)
        lowest = pitches[np.argmax(magnitudes > 0.1 * magnitudes.max())]
        near = abs(pitches - lowest - 0.5) < 2
        assert pitches[near][magnitudes[near].argmax()] == pytest.approx(
            pitch, abs=0.3 if pitch < 28 else 0.16
        )


def test_a_note_lasts_until_it_is_released_and_is_louder_when_struck_harder():
    samples, rate = heard(Performance([(0, 60, 2, 40), (3, 60, 2, 100)]).to_wav())
    soft, held, released, loud = (samples[int(at * rate) :][: rate // 10].std() for at in (0, 1.9, 2.3, 3))
    assert loud > 4 * soft > 4 * held > released == 0


@pytest.mark.parametrize(
    "music",
    [
        random_performance(0, notes=300, seconds=5),
        Performance([(0, pitch, 0.2, 127) for pitch in range(128)]),
        Performance([(0, 60, 1e-6, 1)]),
        Performance([(0, 100, 40, 80)]),
    ],
)
def test_sound_is_loud_and_never_clips(music):
    samples, rate = heard(music.to_wav())
    assert 0.75 < abs(samples).max() < 0.85
    assert len(samples) / rate == pytest.approx(music.seconds + 0.25, abs=0.001)


def test_no_notes_are_silence():
    assert not heard(Performance().to_wav())[0].any()


@pytest.mark.parametrize("notes", [[(7200, 60, 1, 80)], [(0, 60, 7000, 80)] * 30])
def test_too_much_sound_is_refused_and_the_file_is_kept(notes, tmp_path):
    (path := tmp_path / "kept.wav").write_bytes(b"kept")
    with pytest.raises(NotationError, match="over the limit"):
        Performance(notes).save(path)
    assert path.read_bytes() == b"kept"


@pytest.mark.parametrize("chords", [False, True])
def test_chord_symbols_are_heard_when_asked_for(chords, tmp_path):
    music = tune('|:"Am"e2|"G"d2:|')
    music.save(tmp_path / "tune.WAV", chords=chords)
    music.save(tmp_path / "tune.mid", chords=chords)
    samples, rate = soundfile.read(tmp_path / "tune.WAV")
    for bar, (melody, third) in enumerate([(76, 48), (74, 59)] * 2):
        second = samples[int((bar + 0.3) * rate) : (bar + 1) * rate]
        assert strength(second, rate, melody) > 0.5
        assert (strength(second, rate, third) > 0.05) == chords
    assert len(read_midi(tmp_path / "tune.mid")) == (20 if chords else 4)


def test_an_excerpt_has_the_notes_struck_in_it():
    music = Performance([(0, 60, 5, 80), (2, 62, 1, 70), (3, 64, 5, 60), (4, 65, 1, 50)])
    assert music.excerpt(2, 4) == Performance([(0, 62, 1, 70), (1, 64, 1, 60)])
    assert music.seconds == 8
