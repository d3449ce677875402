from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from ritornello.evaluation import measure, pitch_class_consistency, pitch_class_entropy
from ritornello.notation import Performance
from tests.evaluation.examples import melody

PITCHES = st.lists(st.integers(0, 127), min_size=2, max_size=80)


@given(PITCHES)
def test_entropy_equals_scipys(pitches):
    counts = list(Counter(pitch % 12 for pitch in pitches).values())
    assert pitch_class_entropy(melody(pitches)) == pytest.approx(entropy(counts, base=2))


@given(PITCHES, st.sampled_from([0.1, 0.25, 1 / 3]), st.sampled_from([0.01, 0.5, 2]), st.integers(2, 9))
def test_consistency_equals_scipys_at_any_tempo(pitches, step, pseudo_count, spans):
    counts = np.full((spans, 12), float(pseudo_count))
    for at, pitch in enumerate(pitches):
        counts[min(at * spans // (len(pitches) - 1), spans - 1), pitch % 12] += 1
    expected = np.mean([entropy(after, before, base=2) for before, after in pairwise(counts)])
    ours = pitch_class_consistency(melody(pitches, step), pseudo_count=pseudo_count, spans=spans)
    assert ours == pytest.approx(expected)


@pytest.mark.parametrize(
    "music", [Performance(), melody([60]), Performance([(3, 60, 1, 80), (3, 72, 2, 80)])]
)
def test_nothing_to_count_is_zero(music):
    assert repr(pitch_class_entropy(music)) == repr(pitch_class_consistency(music)) == "0.0"


@pytest.mark.parametrize(
    "setting", [{"pseudo_count": 0}, {"pseudo_count": np.nan}, {"spans": 1}, {"spans": 2.5}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        pitch_class_consistency(melody([60, 62]), **setting)


@pytest.mark.parametrize(("corpus", "pce", "pcc"), [("pop909", 2.817, 0.158), ("wjazzd", 3.341, 0.394)])
def test_real_corpora(shared, corpus, pce, pcc):
    for metric, expected in (("pitch_class_entropy", pce), ("pitch_class_consistency", pcc)):
        assert measure(metric, shared / "data" / corpus)[metric] == pytest.approx(expected, abs=0.002)
