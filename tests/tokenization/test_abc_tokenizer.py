import pytest
from transformers import AutoTokenizer

from ritornello.notation import NotationError, parse_abc
from ritornello.tokenization import AbcTokenizer
from tests.music import random_abc, tune

TUNE = tune("CD|E2||g4/2|a/b/c'||CD|E2|]", "T:[SECS\nM:2/4\nL:1/4\nK:C")
HEADER, ONE, TWO = "L:1/8\nM:2/4\nK:C\n", (" C2 D2 |", " E4 ||"), (" g4 |", " ab c'2 ||")
S3, S2, S1, B2, B1 = "[SECS_3]", "[SECS_2]", "[SECS_1]", "[BARS_2]", "[BARS_1]"
SECOND, THIRD, LAST = f"[SIM_2]{B2}", f"[SIM_10][SIM_2]{B2}", " E4 |]"
PLACED = {
    "GP": [S3, B2, SECOND, THIRD, HEADER, *ONE, *TWO, ONE[0], LAST],
    "SP": [S3, HEADER, B2, *ONE, SECOND, *TWO, THIRD, ONE[0], LAST],
    "SCP": [S3, HEADER, B2, *ONE, S2, SECOND, *TWO, S1, THIRD, ONE[0], LAST],
    "BCP": [S3, HEADER, B2, B1.join(ONE), SECOND, B1.join(TWO), THIRD, ONE[0], B1, LAST],
    "SBCP": [S3, HEADER, B2, B1.join(ONE), S2, SECOND, B1.join(TWO), S1, THIRD, ONE[0], B1, LAST],
}


def test_the_ids_are_those_of_the_published_checkpoint():
    tokenizer = AbcTokenizer()
    assert (len(tokenizer), tokenizer.pad_token_id, tokenizer.bos_token_id, tokenizer.eos_token_id) == (
        179,
        0,
        2,
        3,
    )
    prompt = "[SECS_1][SECS_8][BARS_1][BARS_32][SIM_0][SIM_10]L:1/4\n"
    assert tokenizer(prompt)["input_ids"] == [2, 128, 135, 136, 167, 168, 178, *b"L:1/4\n"]


@pytest.mark.parametrize("placement", PLACED)
def test_placements_survive_saving(placement, tmp_path):
    AbcTokenizer(placement).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.decode(tokenizer.encode(TUNE)) == "".join(["<s>", *PLACED[placement], "</s>"])


@pytest.mark.parametrize("placement", PLACED)
@pytest.mark.parametrize("seed", range(6))
def test_a_round_trip_keeps_all_but_the_title_and_tempo(placement, seed):
    tokenizer, [source] = AbcTokenizer(placement), parse_abc(random_abc(seed))
    kept = [line for line in source.abc.splitlines() if line[:2] not in ("T:", "Q:")]
    assert [
        line for line in tokenizer.decode_music(tokenizer.encode(source)).abc.splitlines() if line != "T:"
    ] == kept


def test_a_whole_tune_is_known_in_any_form_and_a_prompt_is_left_alone(tmp_path):
    tokenizer = AbcTokenizer()
    TUNE.save(tmp_path / "a.abc")
    batch = tokenizer(
        [tmp_path / "a.abc", str(tmp_path / "a.abc"), TUNE.abc, TUNE.abc.removeprefix("X:1\n"), "K:G\nGA|B"],
        padding=True,
    )
    ids = tokenizer.encode(TUNE)
    assert batch["input_ids"] == [ids] * 4 + [[0] * (len(ids) - 9) + [2, *b"K:G\nGA|B"]]


def test_what_no_id_can_say_is_refused():
    tokenizer = AbcTokenizer()
    with pytest.raises(NotationError, match="more than 32 bars"):
        tokenizer(tune("C2|" * 33))
    with pytest.raises(NotationError, match="more than 8 sections"):
        tokenizer(tune("C2||" * 9))
    for text in ("[BARS_33]", "K:G\né"):
        with pytest.raises(ValueError, match="not in the vocabulary"):
            tokenizer(text)
