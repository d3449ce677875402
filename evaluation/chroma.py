"""Chroma at 10 Hz, from notes or from a recording."""

import os
import threading
from typing import NamedTuple

import numpy as np

from ritornello.evaluation.pieces import Input, Recording, as_music, as_performance
from ritornello.evaluation.similarity import CHROMA_RATE, check_seconds
from ritornello.notation import NotationError, Performance
from ritornello.notation.compiling import compiled

_SAMPLE_RATE, _HOP, _WINDOW = 22_050, 2205, 4410
_TAIL_SECONDS = 3.0
_PARTIALS = np.arange(1, 9)
_IMPORTING = threading.Lock()  # librosa imports its own modules late, and in circles


class Piano(NamedTuple):
    """The power that a sampled piano in a room puts into each pitch class, for a note at middle C.

    The defaults come from `benchmarks/metrics_fit.py`.
    """

    touch: float = 3.52  # power goes as velocity to this exponent
    decay: float = 3.51  # of a held note, per second
    decay_slope: float = 0.32  # its growth per octave, as a logarithm
    rolloff: float = 2.36  # partial k has power k ** -rolloff
    rolloff_slope: float = 0.084  # its growth per octave, as a logarithm
    register: float = 1.05  # the width in octaves of the band of frequencies that counts most
    centre: float = 1.54  # that band's centre, in octaves above middle C
    blur: float = 0.494  # of a partial over neighbouring classes, in semitones
    bass_blur: float = 0.339  # more of it, doubling with each octave down
    echo: float = 0.483  # the share of each frame that lingers into the next
    echo_decay: float = 20.1  # per second
    noise: float = 6.44e-18  # in every class, so that a long silence has all classes alike


_FITTED = Piano()


def chromagram(music: Input) -> np.ndarray:
    """The chroma of one piece, of shape (12, frames) at 10 Hz: from its notes, or else its sound."""
    piece = as_music(music)
    return audio_chroma(piece.path) if isinstance(piece, Recording) else note_chroma(as_performance(piece))


def note_chroma(performance: Performance, piano: Piano = _FITTED) -> np.ndarray:
    """What `audio_chroma` would hear of the notes, played from the first onset to 3 s after the last release.

    Returns:
        Shape (12, frames), each frame of unit length. No notes give no frames.
    """
    notes = performance.notes
    if not len(notes):
        return np.zeros((12, 0))
    origin = notes["onset"][0]
    check_seconds(performance.seconds - origin + _TAIL_SECONDS)
    power = np.zeros((int((performance.seconds - origin + _TAIL_SECONDS) * CHROMA_RATE), 12))
    octaves = (np.arange(128) - 60) / 12
    _add_notes(
        power,
        (notes["onset"] - origin) * CHROMA_RATE + 0.5,  # a frame is centred on its time
        notes["duration"] * CHROMA_RATE,
        notes["pitch"].astype(np.intp),
        (notes["velocity"] / 127) ** piano.touch,
        _profiles(piano, octaves),
        piano.decay * np.exp(piano.decay_slope * octaves) / CHROMA_RATE,
    )
    _add_echo(power, piano.echo, np.exp(-piano.echo_decay / CHROMA_RATE))
    power += piano.noise
    return (power / np.linalg.norm(power, axis=1, keepdims=True)).T


def _profiles(piano: Piano, octaves: np.ndarray) -> np.ndarray:
    """Shape (128, 12): the power of each key in each pitch class."""
    heights = octaves[:, None] + np.log2(_PARTIALS)
    powers = _PARTIALS ** -(piano.rolloff * np.exp(piano.rolloff_slope * octaves[:, None]))
    powers *= np.exp(-0.5 * ((heights - piano.centre) / piano.register) ** 2)
    distances = (12 * heights[..., None] - np.arange(12) + 6) % 12 - 6
    blurs = np.hypot(piano.blur, piano.bass_blur * 2**-heights)
    return (powers[..., None] * np.exp(-0.5 * (distances / blurs[..., None]) ** 2)).sum(axis=1)


@compiled(nogil=True)
def _add_notes(
    power: np.ndarray,
    onsets: np.ndarray,
    durations: np.ndarray,
    pitches: np.ndarray,
    levels: np.ndarray,
    profiles: np.ndarray,
    decays: np.ndarray,
) -> None:
    """Integrate each note's envelope over the frames that it touches. Times are in frames."""
    for note in range(len(onsets)):
        onset, decay, left = onsets[note], decays[pitches[note]], 1.0
        for frame in range(int(onset), int(onset + durations[note]) + 1):
            before, left = left, np.exp(-decay * min(frame + 1 - onset, durations[note]))
            for pitch_class in range(12):
                power[frame, pitch_class] += (
                    levels[note] * (before - left) / decay * profiles[pitches[note], pitch_class]
                )
            if left < 1e-24:
                break


@compiled(nogil=True)
def _add_echo(power: np.ndarray, echo: float, fade: float) -> None:
    room = np.zeros(12)
    for frame in range(len(power)):
        for pitch_class in range(12):
            direct = power[frame, pitch_class]
            power[frame, pitch_class] += room[pitch_class]
            room[pitch_class] = fade * room[pitch_class] + echo * direct


def audio_chroma(path: str | os.PathLike[str]) -> np.ndarray:
    """The chroma of an audio file, by the route of Gomes (2023). Needs the `audio` extra."""
    try:
        with _IMPORTING:
            import soundfile
            from librosa import ParameterError, load
            from librosa.feature import chroma_stft
    except ImportError:
        raise ValueError("audio files need the audio extra: pip install 'ritornello[audio]'") from None
    try:
        with open(path, "rb") as file, soundfile.SoundFile(file) as sound:
            check_seconds(sound.frames / sound.samplerate)
            samples, _ = load(sound, sr=_SAMPLE_RATE)
    except soundfile.LibsndfileError as error:
        raise NotationError("unreadable audio", error.error_string, source=os.fspath(path)) from None
    except ParameterError as error:
        raise NotationError("unreadable audio", str(error), source=os.fspath(path)) from None
    except NotationError as error:
        raise error.at(source=os.fspath(path)) from None
    if np.abs(samples).max(initial=0) < 1e-4:  # the dither of digital silence is below this
        return np.zeros((12, 0))
    samples = np.pad(samples, (0, max(_WINDOW - len(samples), 0)))
    return chroma_stft(y=samples, sr=_SAMPLE_RATE, n_fft=_WINDOW, hop_length=_HOP, tuning=0, norm=2).astype(
        float
    )
