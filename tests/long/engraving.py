"""Engrave a sample of a folder's tunes, and read each picture back.

python -m tests.long.engraving FOLDER [COUNT [musicxml]]
"""

import random
import sys
from pathlib import Path

from ritornello.notation import read_abc
from ritornello.notation.rendering.engraving import score
from tests.notation.rendering.sight_reading import drawn_from_musicxml, expected, read


def main(folder, count=1000, through=""):
    draw = drawn_from_musicxml if through == "musicxml" else lambda tune: score(tune).svg()
    paths = sorted(Path(folder).rglob("*.abc"))
    tunes = [tune for path in paths for tune in read_abc(path, on_error=lambda error: None)]
    sample = random.Random(0).sample(tunes, min(int(count), len(tunes)))
    wrong = [tune for tune in sample if read(draw(tune)) != expected(tune)]
    print(*(tune.abc for tune in wrong), sep="\n")
    print(f"{len(sample) - len(wrong)} of {len(sample)} are drawn as they are, sampled from {len(tunes)}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
