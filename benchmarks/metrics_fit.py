"""Fit the constants of `Piano` to rendered sound, frame by frame. No indicator is looked at.

    python benchmarks/metrics_fit.py SOUND_FONT FOLDER [FOLDER ...] --exclude audio_route.csv

Needs `fluidsynth` and the audio extra. The table's pieces are kept out, for `metrics_calibration.py`.
"""

import argparse
import csv
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from ritornello.evaluation.chroma import Piano, audio_chroma, note_chroma
from ritornello.evaluation.similarity import smoothed
from ritornello.notation import Performance, Report, read_midi
from ritornello.notation.corpus import find_files

PIECES_PER_FOLDER, SECONDS = 8, 60


def opening(path: Path) -> Performance:
    notes = read_midi(path).notes
    notes["onset"] -= notes["onset"][0]
    return Performance(notes[notes["onset"] < SECONDS])


def heard(performance: Performance, sound_font: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        midi, sound = Path(folder, "piece.mid"), Path(folder, "piece.wav")
        performance.save(midi)
        subprocess.run(["fluidsynth", "-niq", "-r", "22050", "-F", sound, sound_font, midi], check=True)
        return smoothed(audio_chroma(sound))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sound_font", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--exclude", type=Path, required=True)
    arguments = parser.parse_args()
    held_out = {Path(row["file"]).name for row in csv.DictReader(arguments.exclude.read_text().splitlines())}
    pieces = []
    for folder in arguments.folders:
        files = [path for path in find_files(folder, Report()) if path.name not in held_out]
        pieces += map(opening, random.Random(0).sample(files, PIECES_PER_FOLDER))
    targets = [heard(piece, arguments.sound_font) for piece in pieces]

    def errors(logarithms: np.ndarray) -> np.ndarray:
        piano = Piano(*np.exp(logarithms))
        pairs = zip((smoothed(note_chroma(piece, piano)) for piece in pieces), targets, strict=True)
        return np.hstack(
            [ours[:, : theirs.shape[1]] - theirs[:, : ours.shape[1]] for ours, theirs in pairs]
        ).ravel()

    fit = least_squares(errors, np.log(Piano()), ftol=1e-4, max_nfev=30)
    print(f"mean cosine with the rendered frames: {1 - 6 * np.mean(fit.fun**2):.4f}")
    for name, value in zip(Piano._fields, np.exp(fit.x), strict=True):
        print(f"{name} = {value:.3g}")


if __name__ == "__main__":
    main()
