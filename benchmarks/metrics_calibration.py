"""Compare the indicators from notes with those from rendered sound.

    python benchmarks/metrics_calibration.py audio_route.csv DATA_FOLDER

The table has the columns file (relative to the folder), short, medium and long.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from ritornello.evaluation import structureness
from ritornello.evaluation.scape import BANDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    rows = list(csv.DictReader(arguments.table.read_text().splitlines()))
    sound = np.array([[float(row[band]) for band in BANDS] for row in rows])
    notes = np.array([list(structureness(arguments.data / row["file"]).values()) for row in rows])
    corpora = np.array([Path(row["file"]).parts[0] for row in rows])
    print(f"{'':10}{'pieces':>7}  {'band':8}{'r':>6}{'mean |difference|':>19}{'bias':>8}")
    for corpus in ("all", *np.unique(corpora)):
        chosen = (corpora == corpus) | (corpus == "all")
        for band, ours, theirs in zip(BANDS, notes[chosen].T, sound[chosen].T, strict=True):
            r, errors = np.corrcoef(ours, theirs)[0, 1], ours - theirs
            print(
                f"{corpus:10}{len(ours):7}  {band:8}{r:6.3f}{abs(errors).mean():19.4f}{errors.mean():+8.4f}"
            )


if __name__ == "__main__":
    main()
