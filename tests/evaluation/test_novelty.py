from difflib import SequenceMatcher

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ritornello.evaluation import CorpusIndex, measure, novelty
from ritornello.notation import Performance
from tests.evaluation.examples import melody, wandering

PITCHES = st.one_of(
    [
        st.lists(st.sampled_from(alphabet), max_size=60)
        for alphabet in ([60], [60, 62], [0, 127], [60, 62, 64, 67])
    ]
)


def shared_notes(one, other):
    steps = SequenceMatcher(
        None, np.diff(one).tolist(), np.diff(other).tolist(), autojunk=False
    ).find_longest_match()
    return steps.size and steps.size + 1


@settings(max_examples=300)
@given(PITCHES, st.lists(PITCHES, min_size=1, max_size=5))
def test_equals_a_search_of_every_reference(pitches, corpus):
    result = novelty(melody(pitches), [melody(other) for other in corpus])
    lengths = [shared_notes(pitches, other) for other in corpus]
    assert result["longest_passage"] == max(lengths)
    assert (
        lengths[int(result["source"][1:]) - 1] == max(lengths) if max(lengths) else result["source"] is None
    )


def test_finds_a_quotation_in_another_key_and_tempo():
    corpus = [wandering(seed) for seed in range(500)]
    quotation = corpus[321].notes["pitch"][40:90] + 5
    result = novelty(melody([0] * 25 + list(quotation) + [127] * 25, step=0.4), CorpusIndex(corpus))
    assert result == {"novelty": 0.5, "longest_passage": 50, "source": "#322"}


def test_a_passage_does_not_run_from_one_reference_into_the_next():
    assert (
        novelty(melody(range(60, 68)), [melody(range(60, 64)), melody(range(64, 68))])["longest_passage"] == 4
    )


def test_the_order_in_which_a_chord_is_struck_is_ignored():
    def chords(delays):
        return Performance(
            [(bar + delay, 50 + bar + 4 * at, 1, 80) for bar in range(4) for at, delay in enumerate(delays)]
        )

    assert novelty(chords([0.02, 0, 0.01]), [chords([0, 0, 0])])["novelty"] == 0


def test_unreadable_references_are_counted(tmp_path):
    wandering(1).save(tmp_path / "a.mid")
    (tmp_path / "b.mid").write_text("broken")
    result = measure("novelty", [wandering(1)], corpus=tmp_path)
    assert (result["novelty"], result["source_values"]) == (0, [str(tmp_path / "a.mid")])
    assert (result["settings"]["corpus"], len(result["corpus_left_out"])) == (1, 1)


def test_needs_a_corpus():
    with pytest.raises(ValueError, match="needs a corpus"):
        measure("novelty", [wandering(0)])
    with pytest.raises(ValueError, match="no piece that can be read"):
        CorpusIndex([])
    with pytest.raises(ValueError, match="corpus="):
        measure("novelty", [wandering(0)], ["a.mid"])
