"""TunesFormer's protocol, constrained and unaided: `python -m benchmarks.form PART TUNES [FOLDER]`.

PART is `bars`, `sections`, `similarity` or `music`, with TUNES tunes for each setting. `music` compares with
the validation tunes of FOLDER. Constrained tunes are judged by `tests/plain_abc.py`, which shares no code
with the product, and by abc2midi. Unaided ones may hold any ABC, so the product's reader counts those.
"""

import sys
import warnings
from collections import Counter

import numpy as np
from transformers import pipeline

import ritornello
from ritornello.evaluation import pitch_class_entropy
from ritornello.notation.form import section_slices
from ritornello.notation.theory import EIGHTH
from ritornello.training.corpus import load_corpus
from ritornello.training.experiments.form_protocol import prompts_of
from tests import abc2midi, plain_abc

compose = pipeline("music-generation", model=ritornello.checkpoint_path("tunesformer-folk"), batch_size=50)


def write(prompt, tunes, constrained, seed):
    results = compose(prompt, num_return_sequences=tunes, constrained=constrained, seed=seed)
    return [result["music"] if result["finish_reason"] == "stop" else None for result in results]


def inner_bars_filled(tunes):
    """A section's first and last bar, and endings, are left out, since those may rightly be short."""
    bars = (
        bar
        for tune in filter(None, tunes)
        for before, bar in zip(tune.bars, tune.bars[1:], strict=False)
        if not (before.close or bar.close)
    )
    return [bar.length == bar.meter.length for bar in bars]


def counts(settings, tunes, prompt, is_right):
    print(
        "setting, constrained: right, all bars filled, no abc2midi error; unaided: right, valid, inner bars filled"
    )
    rows = []
    for setting in settings:
        aided, unaided = (
            write(prompt(setting), tunes, constrained, setting) for constrained in (True, False)
        )
        lengths = [plain_abc.bar_lengths(tune.abc) for tune in aided]
        rows.append(
            [
                np.mean([is_right(list(map(len, sections)), setting) for sections in lengths]),
                np.mean([all(map(plain_abc.is_filled, sections)) for sections in lengths]),
                np.mean(["Error" not in abc2midi.play(tune.abc)[1] for tune in aided]),
                np.mean([bool(tune) and is_right(tune.form.bars, setting) for tune in unaided]),
                np.mean([bool(tune) for tune in unaided]),
                np.mean(inner_bars_filled(unaided) or [np.nan]),  # one or two bars have no inner ones
            ]
        )
        print(setting, *(f"{share:.1%}" for share in rows[-1]), flush=True)
    print("mean", *(f"{share:.1%}" for share in np.nanmean(rows, axis=0)))


def bars(tunes):
    counts(range(1, 33), tunes, "[SECS_1][BARS_{}]".format, lambda found, asked: found == [asked])


def sections(tunes):
    counts(range(1, 9), tunes, "[SECS_{}]".format, lambda found, asked: len(found) == asked)


def similarity(tunes):
    print("level, constrained: mean, within 1; unaided: mean, within 1")
    for level in range(11):
        aided, unaided = (
            write(f"[SECS_2][BARS_8][SIM_{level}][BARS_8]", tunes, on, level) for on in (True, False)
        )
        found = (
            np.array([plain_abc.level(*plain_abc.section_texts(tune.abc)) for tune in aided]),
            np.array([tune.form.similarity[1][0] for tune in unaided if tune and len(tune.form.bars) > 1]),
        )
        print(
            level,
            *(f"{one.mean():.1f} {(abs(one - level) <= 1).sum() / tunes:.0%}" for one in found),
            flush=True,
        )


def habits(tune):
    """Whether a section of 8 bars or more has at most 3 different ones, and whether tuplets come only later."""
    sections = [[bar.events for bar in tune.bars[part]] for part in section_slices(tune.bars)]
    notes = [[tuple((e.length, *e.pitches) for e in bar) for bar in section] for section in sections]
    tuplets = [any(event.tuplet for bar in section for event in bar) for section in sections]
    return any(len(each) >= 8 and len(set(each)) <= 3 for each in notes), any(tuplets) and not tuplets[0]


def music(tunes, folder):
    """Real tunes, tunes to the codes and header of each, and tunes to the README's form."""
    splits = load_corpus(folder, compose.tokenizer).splits
    rows = splits["validation"].shuffle(seed=0)["ids"][:tunes]
    real = [compose.tokenizer.decode_music(ids) for ids in rows]
    prompts = list(prompts_of(real).values())
    groups = {
        "real": real,
        "AABA": [one["music"] for one in compose(form="AABA", num_return_sequences=tunes, seed=0)],
    }
    for name, constrained in (("constrained", True), ("unaided", False)):
        groups[name] = [one["music"] for [one] in compose(prompts, constrained=constrained, seed=0)]
    print(
        "group, tunes, range, rests, notes under 1/8, of 1/8, over; ends on tonic, entropy, inner bars filled,",
        "a section that loops, tuplets only after the first section",
    )
    for name, group in groups.items():
        group = [tune for tune in group if tune]
        events = [event for tune in group for bar in tune.bars for event in bar.events]
        lengths = Counter(np.sign(event.length - EIGHTH) for event in events if event.pitches)
        pitches = [tune.to_performance().notes["pitch"] for tune in group]
        print(
            f"{name}, {len(group)}, {np.mean([np.ptp(one) for one in pitches]):.1f},",
            f"{np.average([not event.pitches for event in events], weights=[event.length for event in events]):.1%},",
            *(f"{lengths[sign] / lengths.total():.0%}," for sign in (-1, 0, 1)),
            f"{np.mean([one[-1] % 12 == tune.key.tonic_class for one, tune in zip(pitches, group, strict=True)]):.0%},",
            f"{np.mean([pitch_class_entropy(tune) for tune in group]):.2f}, {np.mean(inner_bars_filled(group)):.1%},",
            *(f"{share:.1%}" for share in np.mean(list(map(habits, group)), axis=0)),
        )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "sections . and . came out")
    part = {part.__name__: part for part in (bars, sections, similarity, music)}[sys.argv[1]]
    part(int(sys.argv[2]), *sys.argv[3:])
