"""Notes to sound, on a sampled piano."""

import io
import wave

import numpy as np

from ritornello.notation import limits
from ritornello.notation.performance import Performance
from ritornello.notation.rendering.sound_font import Recording, piano

SAMPLE_RATE = 32_000
SECONDS, NOTE_SECONDS = 2 * 3600, 200_000
"""Limits on a piece's length, and on the lengths of all its notes added up."""

_RELEASE_SECONDS, _PEAK = 0.25, 0.8
_MELLOW_HERTZ, _BRIGHT_SECONDS = 700, 2.0


def synthesize(performance: Performance) -> np.ndarray:
    """One channel of 16-bit samples at `SAMPLE_RATE`, from time 0 until the last note has died away."""
    notes = performance.notes
    limits.check(performance.seconds, SECONDS, "seconds of sound")
    limits.check((notes["duration"] + _RELEASE_SECONDS).sum(), NOTE_SECONDS, "seconds of sounding notes")
    damper = (np.linspace(1, 0, round(_RELEASE_SECONDS * SAMPLE_RATE)) ** 4).astype(np.float32)
    mix = np.zeros(round(performance.seconds * SAMPLE_RATE) + len(damper) + 1, np.float32)
    for pitch in np.unique(notes["pitch"]):
        recording, struck = piano()[pitch], notes[notes["pitch"] == pitch]
        lengths = np.rint(np.minimum(struck["duration"], recording.decay_seconds) * SAMPLE_RATE).astype(int)
        body, edge = _tone(recording, lengths.max() + len(damper))
        for note, held in zip(struck, lengths, strict=True):
            force, start = float(note["velocity"]) / 127, round(note["onset"] * SAMPLE_RATE)
            size = held + len(damper)
            sound = force**2 * (body[:size] + force * edge[:size])
            sound[held:] *= damper
            mix[start : start + size] += sound
    mix *= _PEAK * 2**15 / (max(mix.max(), -mix.min()) or 1)
    return np.rint(mix, out=mix).astype(np.int16)


def _tone(recording: Recording, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A held key: its mellow body, and the bright edge that a hard stroke adds and that fades sooner."""
    padded = 1 << int(size + SAMPLE_RATE // 4).bit_length()  # the filter wraps around, so it needs silence
    count = round(padded * recording.rate / SAMPLE_RATE)
    source = np.concatenate((recording.attack, np.resize(recording.loop, count)))
    spectrum = np.fft.rfft(source[: count * (size + padded) // (2 * padded)], count)[: padded // 2]
    hertz = np.arange(len(spectrum)) * SAMPLE_RATE / padded
    body, bright = (
        np.fft.irfft(spectrum / (1 + 1j * hertz / cutoff) ** order, padded)[:size] * padded / count
        for cutoff, order in ((_MELLOW_HERTZ, 1), (8 * _MELLOW_HERTZ, 2))
    )
    seconds = np.arange(size) / SAMPLE_RATE
    decay = 10 ** (-5 * seconds / recording.decay_seconds)
    edge = (bright - body) * np.exp(-seconds / _BRIGHT_SECONDS)
    return (body * decay).astype(np.float32), (edge * decay).astype(np.float32)


def wav_bytes(performance: Performance) -> bytes:
    """The content of a WAV file."""
    samples, content = synthesize(performance), io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(samples.data)
    return content.getvalue()


def mp3_bytes(performance: Performance) -> bytes:
    """The content of an MP3 file, which every browser plays."""
    import soundfile

    content = io.BytesIO()
    options = {"format": "MP3", "bitrate_mode": "VARIABLE", "compression_level": 0.5}
    soundfile.write(content, synthesize(performance), SAMPLE_RATE, **options)
    return content.getvalue()
