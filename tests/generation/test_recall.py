import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from ritornello.generation import MidiConstraint
from ritornello.generation.recall import Recall
from ritornello.notation import Performance
from tests import tiny

SECOND, HUNDREDTH = 355, 256


def heard(tokens, primer=(), notation="duration"):
    recall = Recall(4, notation, primer)
    for token in tokens:
        recall.follow(token)
    return recall.bias()


def test_four_pitches_recall_what_came_after_them_until_the_piece_turns_away():
    opening = [60, 130, 62, 130, 64, 130, 65, 140, 70, 71, *[SECOND] * 15]
    assert heard([62, 64, 65], opening) == {}
    cue = [60, 300, 62, 64, 131, 65]
    assert heard(cue, opening) == heard([], opening + cue) == {140: 4}
    assert heard([*cue, 140, 70], opening) == {71: 4}
    assert heard([*cue, 140, 69], opening) == {}


@pytest.mark.parametrize(
    ("between", "is_recalled"),
    [
        ([SECOND] * 14 + [SECOND - 1], False),
        ([SECOND] * 15, True),
        ([SECOND] * 955, True),
        ([SECOND] * 956, False),
        ([SECOND] * 15 + [1, 2, 3, 4] + [SECOND] * 15, False),
    ],
)
def test_a_passage_came_once_at_least_15_seconds_and_under_960_tokens_ago(between, is_recalled):
    assert heard([1, 2, 3, 4, *between, 1, 2, 3, 4]) == ({SECOND: 4} if is_recalled else {})


def test_a_third_time_is_held_back_unless_the_primer_had_the_others():
    passage = [*range(40), *[SECOND] * 15]
    assert heard(passage + passage[:20]) == {20: 4}
    assert heard(passage * 2 + passage[:20]) == {20: -6}
    assert heard(passage[:20], primer=passage * 2) == {}


def test_a_note_off_is_never_held_back():
    tokens = ([60, 280, 188, 62, 280, 190] * 3)[:-1]
    assert heard(tokens) == {190: -6} and heard(tokens, notation="note-off") == {}


def test_what_is_held_back_is_what_a_search_of_the_latest_tokens_finds():
    tokens = np.random.default_rng(0).choice([130, 131, 132, 360, HUNDREDTH], 4000).tolist()
    recall, found = Recall(4, "duration"), 0
    for end, token in enumerate(tokens, 1):
        recall.follow(token)
        if end % 20 == 0:
            places = range(max(4, end - 1920), end)
            after = [tokens[at] for at in places if tokens[at - 4 : at] == tokens[end - 4 : end]]
            assert recall.bias() == {one: -6 for one in after if after.count(one) > 1 and one != HUNDREDTH}
            found += len(recall.bias())
    assert found > 30


SCALE = Performance([(at, 40 + at % 20, 0.5, 82) for at in range(24)])


def goes_on_with_the_scale(music):
    return music.notes["pitch"][24:30].tolist() == list(range(44, 50))


@pytest.mark.parametrize("notation", ["duration", "note-off"])
def test_a_strong_recall_makes_any_model_play_the_passage_again(notation):
    play = tiny.player(notation)
    options = {"max_new_tokens": 40, "min_new_tokens": 40}
    cue = play.tokenizer.encode(SCALE)[:-1]
    cue = cue[: len(cue) - cue[::-1].index(43)]  # up to the last NoteOn
    constraint = MidiConstraint(play.tokenizer, 40, recall=20)
    [ids] = play.model.generate(torch.tensor([cue]), logits_processor=[constraint], **options)
    assert goes_on_with_the_scale(play.tokenizer.decode_music(ids))
    [result] = play(SCALE, primer_tokens=len(cue), recall=20, seed=0, **options)
    assert goes_on_with_the_scale(result["music"])


def test_the_default_is_the_models_own_and_an_unaided_model_has_none(tmp_path):
    play = tiny.player()

    def recalls(**options):
        return goes_on_with_the_scale(play(SCALE, max_new_tokens=40, seed=0, **options)[0]["music"])

    assert not recalls()
    GenerationConfig(recall=20).save_pretrained(tmp_path)
    assert recalls(generation_config=GenerationConfig.from_pretrained(tmp_path))
    play.model.generation_config.recall = 20
    assert not recalls(generation_config=play.model.generation_config, constrained=False)
    assert recalls() and not recalls(recall=0) and not recalls(constrained=False)


@pytest.mark.parametrize("recall", [-1, 21, float("nan"), "4"])
def test_a_bad_recall_is_refused(recall):
    with pytest.raises(ValueError, match="recall must be a number from 0 to 20"):
        tiny.player()(recall=recall)
