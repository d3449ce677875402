"""The guarantee is tested on random weights, which keep no rule unless the constraints make them."""

import random
import re

import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel, pipeline

from ritornello.generation import FormConstraint
from ritornello.notation import parse_abc
from ritornello.tokenization import AbcTokenizer
from ritornello.tokenization.control_codes import PLACEMENTS
from tests import abc2midi, plain_abc, tiny
from tests.music import pitches, tune

pytestmark = pytest.mark.filterwarnings("ignore:sections . and . came out")
METERS = ["2/4", "3/4", "4/4", "2/2", "3/2", "3/8", "6/8", "9/8", "12/8", "5/4", "7/8", "11/16", "1/4"]
KEYS = ["C", "F#", "Gb", "Ebmin", "C#min", "Ador", "Bphr", "Flyd", "Bbmix", "G#loc"]
OPENINGS = [
    "M:3/4\nL:1/4\nK:F\nC|F2 ^G-|G",
    "M:6/8\nK:D\n|:d2e fed|",
    'M:2/4\nL:1/8\nK:G\nd|"G"gf ed|B3||',
    "M:2/4\nL:1/8\nK:Am\n|:AB cd|1 e4:|2 A4||c[ce]-",
]


@pytest.fixture(scope="module")
def compose():
    return tiny.composer()


def full_bars(music):
    lengths = plain_abc.bar_lengths(music.abc)
    assert all(map(plain_abc.is_filled, lengths)), music.abc
    return [sum(section) for section in lengths]


@pytest.mark.parametrize("seed", range(15))
def test_any_form_in_any_key_meter_and_placement(seed):
    rng = random.Random(seed)
    letters = rng.choices("ABC", k=rng.randint(1, 8))
    bars = {letter: rng.randint(1, 3) for letter in "ABC"}
    key, meter, chords = rng.choice(KEYS), METERS[seed % len(METERS)], bool(seed % 2)
    compose = tiny.composer(PLACEMENTS[seed % 5])
    form = "".join(f"{letter}{bars[letter]}" for letter in letters)
    for result in compose(form=form, key=key, meter=meter, chords=chords, seed=seed, num_return_sequences=2):
        music = result["music"]
        assert plain_abc.header(music.abc) == {"L": "1/8", "M": meter, "K": key}
        assert full_bars(music) == music.form.bars == [bars[letter] for letter in letters]
        texts = plain_abc.section_texts(music.abc)
        assert all(text == texts[letters.index(letter)] for letter, text in zip(letters, texts, strict=True))
        assert ('"' in music.abc) == chords
        assert (result["finish_reason"], result["token_ids"][-1]) == ("stop", 3)
        assert parse_abc(music.abc) == [music]


@abc2midi.needed
def test_abc2midi_finds_no_fault_and_the_same_notes(compose):
    for meter, [result] in zip(
        METERS, compose([{"meter": meter} for meter in METERS], form="A3B2", seed=0), strict=True
    ):
        notes, messages = abc2midi.play(result["music"].abc)
        assert not re.search("Error|Warning", messages), meter
        assert abc2midi.agree(abc2midi.rows(result["music"].to_performance()), notes)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_model_completes_partial_codes_and_the_tune_has_them(placement):
    compose = tiny.composer(placement)
    for result in compose("[SECS_2][BARS_3]", seed=1, num_return_sequences=4, max_new_tokens=400):
        music, text = result["music"], compose.tokenizer.decode(result["token_ids"])
        assert music.form.bars == [3, int(re.search(r"\[SIM_\d+\]\[BARS_(\d+)", text)[1])]
        assert full_bars(music)


@pytest.mark.parametrize("placement", ["GP", "SBCP"])
@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        (None, {}),
        (None, {"form": "A2A2B3A'2", "chords": True}),
        ("[SECS_3][BARS_3]", {"meter": "11/16"}),
        *((opening, {}) for opening in OPENINGS),
        (OPENINGS[0], {"form": "A3B2A3", "chords": True}),
    ],
)
def test_there_is_always_a_way_to_finish_within_the_limit(placement, prompt, options):
    compose = tiny.composer(placement)
    with pytest.raises(ValueError, match="needs room for") as caught:
        compose(prompt, max_new_tokens=1, **options)
    least = int(re.search(r"room for (\d+)", str(caught.value))[1])
    inputs = [{"prompt": prompt, "max_new_tokens": least + extra} for extra in (0, 1, 2, 5, 9, 20, 45, 130)]
    for request, [result] in zip(inputs, compose(inputs, seed=0, **options), strict=True):
        assert len(result["token_ids"]) <= request["max_new_tokens"]
        assert result["finish_reason"] == "stop"


def test_max_length_counts_the_codes_and_the_header(compose):
    [result] = compose(form="A2B2", key="D", meter="2/4", max_length=60, seed=0)
    head = compose.tokenizer.encode("[SECS_2][BARS_2][SIM_3][BARS_2]L:1/8\nM:2/4\nK:D\n")
    assert len(head + result["token_ids"]) <= 60


def test_a_form_longer_than_the_context():
    results = tiny.composer(n_positions=96)(form="A32B3A32", meter="2/4", seed=0, num_return_sequences=2)
    assert [full_bars(result["music"]) for result in results] == [[32, 3, 32]] * 2


@pytest.mark.parametrize("placement", ["GP", "BCP"])
def test_an_opening_is_kept_and_its_upbeat_is_no_bar(placement):
    opening = "X:1\nT:Mine\nQ:1/4=90\n" + OPENINGS[0]
    [result] = tiny.composer(placement)(opening, form="A4B2A4", seed=0)
    music = result["music"]
    assert music.abc.startswith("X:1\nT:Mine\nL:1/8\nQ:1/4=90\nM:3/4\nK:F\n C2 | F4 ^G2- | ^G2")
    assert (full_bars(music), music.form.bars) == ([4, 2, 4], [5, 3, 5])


def test_openings_with_repeats(compose):
    [kept], [written_out] = compose(
        [OPENINGS[1], {"prompt": "M:2/4\nL:1/4\nK:C\n|:CD|E2:|", "form": "A2A2B2"}],
        seed=0,
        max_new_tokens=150,
    )
    assert kept["music"].bars[0].opens
    assert full_bars(written_out["music"]) == [2, 2, 2]
    assert pitches(written_out["music"])[:6] == [60, 62, 64] * 2
    [result] = compose("[SECS_2][BARS_3][SIM_10][BARS_3]M:2/4\nL:1/4\nK:C\n|:CD|1 E2:|2 G2||")
    assert pitches(result["music"]) == [60, 62, 64, 60, 62, 67] * 2


def test_an_opening_may_be_a_tune_a_file_or_bare_notes(compose, tmp_path):
    start = tune("CD|E2|]")
    start.save(tmp_path / "start.abc")
    results = compose([start, tmp_path / "start.abc", "C2D2|E4||"], form="A2B2", key="C", meter="2/4", seed=0)
    assert [plain_abc.section_texts(result["music"].abc)[0] for [result] in results] == ["C2 D2 | E4"] * 3


@pytest.mark.parametrize(
    ("prompt", "options", "cause"),
    [
        (None, {"form": "A33"}, "1 to 32 bars"),
        ("[SECS_1][BARS_33]", {}, "1 to 32 bars"),
        (None, {"form": "A8A9"}, "cannot be the same"),
        (None, {"form": "A2A'32"}, "cannot be alike"),
        ("[SECS_3][BARS_8][SIM_10][BARS_8][SIM_10][SIM_3][BARS_8]", {}, "cannot be at level 10"),
        ("[SECS_3][BARS_8][SIM_9][BARS_8][SIM_9][SIM_2][BARS_8]", {}, "cannot be at level 9"),
        ("[SECS_2]", {"form": "AB"}, "cannot be given as well"),
        (None, {"key": "H"}, "a key is"),
        (None, {"meter": "4/5"}, "cannot fill"),
        ("K:G\n", {"key": "D"}, "the prompt has K:G"),
        ("AABA", {}, "needs a key"),
        ("M:2/4\nL:1/4\nK:C\nCD|EF|GA|", {"form": "A2"}, "runs to 2 sections"),
        ("M:2/4\nL:1/4\nK:C\nC|EF|G2|", {"form": "A2B2"}, "longer than the 2 bars"),
        ("M:2/4\nL:1/4\nK:C\nCD|EF||CD|EF|", {"form": "A2B2"}, "level 10"),
        ("M:2/4\nL:1/4\nK:C\n|:CD|1 EF:|", {}, "inside its endings"),
        ("[SECS_2][BARS_2]M:2/4\nL:1/4\nK:C\nCD|EF||[BARS_1]GA|Bc|", {}, "runs to 3 sections"),
        (None, {"form": "jig"}, "capital letters"),
        ("M:2/4\nL:1/4\nK:C\nCD||", {"form": "A2B2"}, "has 1 bars"),
        ("M:2/4\nL:1/4\nK:C\nCD||EF||GA", {"form": "A1B1"}, "runs to 3 sections"),
        ("M:2/4\nL:1/4\nK:C\nCDE|", {}, "bar 1 of section 1"),
        ("M:2/4\nL:1/4\nK:C\nCD|EF||G", {"form": "A2A2"}, "must repeat"),
        ("M:2/4\nL:1/4\nK:C\nCD|EF||CD|EF||", {"form": "A2B2C"}, "level 10"),
        ("M:2/4\nL:1/4\nK:C\n(3CD", {}, "inside a tuplet"),
        ('M:2/4\nL:1/4\nK:C\n"C"CD|', {"chords": False}, "chords=False"),
    ],
)
def test_an_impossible_request_is_refused_before_any_sampling(prompt, options, cause):
    compose = tiny.composer()
    compose.model.forward = None
    with pytest.raises(ValueError, match=cause):
        compose([None, prompt], **options)


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("search", [{"do_sample": True, "num_return_sequences": 3}, {"num_beams": 2}])
def test_plain_generate_with_the_logits_processor(placement, search):
    tokenizer, model = AbcTokenizer(placement), tiny.tunesformer(n_layer=1)
    constraint = FormConstraint(tokenizer, 130, form="A2B3A2", key="Edor", meter="9/8")
    for ids in model.generate(
        **tokenizer("", return_tensors="pt"), max_new_tokens=130, logits_processor=[constraint], **search
    ):
        music = tokenizer.decode_music(ids)
        assert 3 in ids
        assert (full_bars(music), music.form.similarity[2][0], str(music.key)) == ([2, 3, 2], 10, "Edor")


def test_the_logits_processor_reads_each_rows_prompt():
    tokenizer, model = AbcTokenizer(), tiny.tunesformer()
    constraint = FormConstraint(tokenizer, 150)
    prompts = ["[SECS_1][BARS_4]", "[SECS_2][BARS_2][SIM_3][BARS_4]L:1/8\nM:2/4\nK:G\n GA Bc | d2"]
    for _ in range(2):
        rows = model.generate(
            **tokenizer(prompts, padding=True, return_tensors="pt"),
            do_sample=True,
            max_new_tokens=150,
            logits_processor=[constraint],
        )
        assert [full_bars(tokenizer.decode_music(row)) for row in rows] == [[4], [2, 4]]
    with pytest.raises(ValueError, match="canonical"):
        model.generate(
            **tokenizer("[SECS_1][BARS_4]L:1/4\n", return_tensors="pt"),
            max_new_tokens=150,
            logits_processor=[constraint],
        )


def test_a_stock_gpt2_with_this_vocabulary_and_no_tokenizer_files(tmp_path):
    torch.manual_seed(0)
    GPT2LMHeadModel(GPT2Config(vocab_size=179, n_layer=1, n_embd=16, n_head=2)).save_pretrained(tmp_path)
    [result] = pipeline("music-generation", model=str(tmp_path))(form="A2B2", seed=0)
    assert full_bars(result["music"]) == [2, 2]


@pytest.mark.parametrize(
    ("opening", "form", "start"),
    [
        ("D|:GA|BD:|", "A2A2B2", "D2 | G2 A2 | B2 || D2 | G2 A2 | B2 || D2 |"),
        ("G2|A2|cB|", "A2B2", "G4 | A4 || c2 B2 |"),
        ('d/e/|"D"', "A2", 'de |"D" '),
        ('"Em"', "A2", '"Em" '),
        ('G"C"', "A2", 'G2"C" '),
    ],
)
def test_openings_as_people_type_them(compose, opening, form, start):
    [result] = compose("M:2/4\nL:1/4\nK:C\n" + opening, form=form, seed=0)
    assert " || ".join(plain_abc.section_texts(result["music"].abc)).startswith(start)
    assert full_bars(result["music"]) == [2] * (len(form) // 2)


def test_a_prompt_in_the_authors_style(compose):
    codes = "[SECS_3][BARS_2][SIM_6][BARS_2][SIM_10][SIM_6][BARS_2]"
    [result] = compose(codes + 'L:1/4\nM:4/4\nK:C\n"C" E3/2 D/"G" G3/2 E/ | c G E G ||', seed=0)
    first, _, last = plain_abc.section_texts(result["music"].abc)
    assert first == last == '"C" E3 D"G" G3 E | c2 G2 E2 G2'


def test_a_tune_can_be_the_start_of_a_longer_section(compose):
    [result] = compose(tune("CD|E2|"), form="A4", seed=0)
    assert (full_bars(result["music"]), pitches(result["music"])[:3]) == ([4], [60, 62, 64])


def test_the_logits_processor_takes_a_prompt_in_any_spelling():
    tokenizer = AbcTokenizer()
    constraint = FormConstraint(tokenizer, 99, prompt="M:C\nL:1/4\nK:Em\nEFGA|", form="A2B1")
    [ids] = tiny.tunesformer().generate(max_new_tokens=99, do_sample=True, logits_processor=[constraint])
    music = tokenizer.decode_music(ids)
    assert (full_bars(music), pitches(music)[:4]) == ([2, 1], [64, 66, 67, 69])
