import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    DynamicCache,
    GPT2Config,
    GPT2LMHeadModel,
    Trainer,
    TrainingArguments,
)

from ritornello.modeling import (
    MusicTransformerConfig,
    MusicTransformerForCausalLM,
    TunesFormerConfig,
    TunesFormerForCausalLM,
)
from tests import tiny

MODELS = {
    "tunesformer": tiny.tunesformer,
    "relative": lambda: tiny.music_transformer(max_position_embeddings=16),
    "as published": lambda: tiny.music_transformer(
        norm_first=False, absolute_positions=True, hidden_act="relu"
    ),
}
each = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
IDS = torch.randint(4, 128, (2, 40), generator=torch.Generator().manual_seed(0))


def close(one, other):
    torch.testing.assert_close(one, other, atol=1e-4, rtol=1e-4)


@each
@torch.no_grad()
def test_cached_logits_equal_uncached_ones(make):
    model, cache, pieces = make(), None, []
    for chunk in IDS.split([20, 1, 1, 18], dim=1):
        output = model(chunk, cache=cache, use_cache=True)
        cache = output.cache
        pieces.append(output.logits)
    close(torch.cat(pieces, dim=1), model(IDS, use_cache=False).logits)


@each
@pytest.mark.parametrize("options", [{}, {"use_cache": False}, {"cache_implementation": "static"}])
def test_generate_with_left_padding_equals_each_row_alone(make, options):
    model, mask = make(), torch.ones(2, 12, dtype=torch.long)
    mask[0, :5] = 0
    settings = {
        "max_new_tokens": 10,
        "do_sample": False,
        "output_logits": True,
        "return_dict_in_generate": True,
        "eos_token_id": None,
    }
    together = model.generate(IDS[:, :12], attention_mask=mask, **settings, **options)
    for row, start in enumerate((5, 0)):
        alone = model(together.sequences[row : row + 1, start:-1]).logits[0, -10:]
        close(torch.stack(together.logits)[:, row], alone)


@each
def test_labels_give_the_shifted_cross_entropy(make):
    labels = IDS.masked_fill(IDS < 30, -100)
    output = make()(IDS, labels=labels)
    close(output.loss, torch.nn.functional.cross_entropy(output.logits[:, :-1].mT, labels[:, 1:]))


@each
def test_the_stock_trainer_learns_and_both_auto_classes_load_the_result(make, tmp_path):
    model = make()
    before = model(IDS, labels=IDS).loss.item()
    args = TrainingArguments(
        tmp_path, max_steps=10, learning_rate=1e-2, use_cpu=True, activation_checkpointing=True
    )
    Trainer(model, args, train_dataset=[{"input_ids": row, "labels": row} for row in IDS]).train()
    assert model.eval()(IDS, labels=IDS).loss < before - 1
    model.save_pretrained(tmp_path)
    for auto in (AutoModel, AutoModelForCausalLM):
        loaded = auto.from_pretrained(tmp_path)
        assert loaded.can_generate()
        close(loaded(IDS).logits, model(IDS).logits)


@pytest.mark.parametrize("make", [tiny.tunesformer, tiny.music_transformer])
@pytest.mark.parametrize("options", [{}, {"num_beams": 2}, {"prompt_lookup_num_tokens": 3}])
def test_generate_gives_the_same_with_its_own_cache_as_with_the_stock_one(make, options, monkeypatch):
    monkeypatch.setattr("ritornello.modeling.cache._QUICKLY_COPIED", 400)
    model, ids = make(), IDS[:1, :8]
    settings = {"max_new_tokens": 140, "do_sample": False, "eos_token_id": None} | options
    assert model.generate(ids, **settings).equal(model.generate(ids, cache=DynamicCache(), **settings))


def test_the_paper_sizes_are_the_published_networks():
    with torch.device("meta"):
        music = MusicTransformerForCausalLM(MusicTransformerConfig.from_size("paper", vocab_size=390))
        tunes = TunesFormerForCausalLM(TunesFormerConfig.from_size("paper"))
        stock = GPT2LMHeadModel(GPT2Config(vocab_size=179))
    assert round(music.num_parameters() / 1e6, 1) == 13.8
    assert {k: v.shape for k, v in tunes.state_dict().items()} == {
        k: v.shape for k, v in stock.state_dict().items()
    }


def test_bad_configs_are_refused():
    with pytest.raises(ValueError, match="tiny, small, paper"):
        TunesFormerConfig.from_size("huge")
    with pytest.raises(Exception, match="multiple of num_attention_heads"):
        MusicTransformerConfig(hidden_size=100)
    with pytest.raises(Exception, match="hidden_size"):
        MusicTransformerConfig(hidden_size="wide")
