"""Compare the ABC reader with abc2midi on whole folders: `python -m tests.long.agreement FOLDER [FOLDER ...]`."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from tqdm import tqdm

from ritornello.notation import NotationError, parse_abc
from ritornello.notation.abc.reader import abc_text
from tests import abc2midi


def disagreement(source, ours, theirs, messages):
    """The likely kind of a disagreement in written order."""
    if "Cannot apply broken rhythm" in messages:
        return "abc2midi ignores a broken rhythm between unequal notes"
    if re.search(r"\n\s*\n\s*(?:[A-Z%]\S*:|.*\|)", source) and len(theirs) < len(ours):
        return "the tune goes on after an empty line"
    if re.search(r"(?m)^[WN]:[:|]", source):
        return "abc2midi plays a text field that starts with a bar sign"
    if len(ours) != len(theirs):
        return "other: number of notes"
    return "other: onsets" if (ours[:, 1] == theirs[:, 1]).all() else "other: pitches"


def main(*folders):
    sources = [
        (f"{path.name} {text.splitlines()[0]}", text)
        for folder in folders
        for path in sorted(Path(folder).rglob("*.abc"))
        for text in re.split(r"(?m)^(?=X:)", abc_text(path))[1:]
    ]
    counts, kinds = Counter(), defaultdict(list)
    for name, source in tqdm(sources, disable=None):
        try:
            tune, *_ = parse_abc(source, on_error=lambda error: None) or parse_abc(source)
        except NotationError:
            continue
        [again] = parse_abc(tune.abc)
        played = abc2midi.rows(tune.to_performance())
        written = abc2midi.rows(tune.to_performance(repeats=False))
        standard = re.split(r"\n\s*\n", source)[0]  # abc2midi, as the standard, stops at an empty line
        theirs, messages = abc2midi.play(standard, repeats=False)
        checks = {
            "read": True,
            "agree in written order": abc2midi.agree(written, theirs),
            "agree with repeats played": abc2midi.agree(played, abc2midi.play(standard)[0]),
            "agree with repeats played, from canonical ABC": abc2midi.agree(
                played, abc2midi.play(tune.abc)[0]
            ),
            "canonical ABC is a fixed point": again.abc == tune.abc,
            "canonical ABC sounds the same": again.to_performance(chords=True)
            == tune.to_performance(chords=True),
        }
        counts.update(check for check, holds in checks.items() if holds)
        if not checks["agree in written order"]:
            kinds[disagreement(source, written, theirs, messages)].append(name)
    for check, count in counts.items():
        total = len(sources) if check == "read" else counts["read"]
        print(f"{check}: {count:,} of {total:,} ({count / total:.2%})")
    for kind, names in kinds.items():
        print(f"{len(names):4}  {kind}: {', '.join(names[:12])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
