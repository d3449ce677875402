import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import typer
from torch import nn
from transformers import AutoModel, AutoTokenizer, pipeline
from typer.testing import CliRunner

import ritornello
from ritornello.cli.convert import convert
from ritornello.modeling.gwinndr import from_gwinndr
from ritornello.notation import read_midi
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from tests import tiny
from tests.hub_cards.examples import code, contents, trained
from tests.music import random_performance

pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor")
IDS = torch.randint(388, (2, 40), generator=torch.Generator().manual_seed(0))


class Theirs(nn.Module):
    """The network without relative attention, from PyTorch's own layers, under that project's names."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.Wout = nn.Embedding(390, 24), nn.Linear(24, 390)
        self.transformer = nn.Transformer(24, 3, 2, 0, 40, custom_decoder=nn.Identity(), batch_first=True)
        self.positional_encoding = nn.Module()
        waves = [
            [(math.cos if i % 2 else math.sin)(at / 1e4 ** (i // 2 / 12)) for i in range(24)]
            for at in range(48)
        ]
        self.positional_encoding.register_buffer("pe", torch.tensor(waves)[:, None])
        for parameter in self.eval().parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)

    def forward(self, ids):
        hidden = self.embedding(ids) + self.positional_encoding.pe[: ids.shape[1], 0]
        mask = nn.Transformer.generate_square_subsequent_mask(ids.shape[1])
        return self.Wout(self.transformer.encoder(hidden, mask))


def relative_weights():
    tables = {f"transformer.encoder.layers.{i}.self_attn.Er": torch.rand(48, 8) for i in range(2)}
    return Theirs().state_dict() | tables


def run(*words):
    app = typer.Typer()
    app.command()(convert)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_reference_codes_weights_give_its_logits(shared):
    folder = shared / "reference/music_transformer"
    assert "2 layers, width 32 and 4 heads" in run(folder / "tiny_weights.pickle", "piano")
    expected = np.load(folder / "tiny_outputs.npz")
    logits = AutoModel.from_pretrained("piano")(torch.tensor(expected["input_ids"])).logits
    torch.testing.assert_close(logits, torch.tensor(expected["logits"]), atol=1e-4, rtol=0)


def test_without_relative_attention_the_heads_are_never_guessed():
    Path("saved/weights").mkdir(parents=True)
    path = "saved/weights/epoch_0001.pickle"
    torch.save(Theirs().state_dict(), path, _use_new_zipfile_serialization=False)  # as PyTorch 1.2 wrote
    Path("saved/model_params.txt").write_text("n_layers: 6\nnum_heads: 8\nd_model: 512\n")  # another run's
    with pytest.raises(ValueError, match="--heads"):
        run(path, "piano")
    assert list(Path().iterdir()) == [Path("saved")]
    run(path, "-o", "piano", "--heads", 3)
    Path("saved/model_params.txt").write_text("rpr: False\nn_layers: 2\nnum_heads: 3\nd_model: 24\n")
    for model in (AutoModel.from_pretrained("piano"), from_gwinndr(path)[0]):
        torch.testing.assert_close(model(IDS).logits, Theirs()(IDS), atol=1e-4, rtol=0)


def test_a_converted_model_has_its_own_ids_and_a_card_that_runs(monkeypatch):
    torch.save(
        {f"module.{name}": weight.half() for name, weight in relative_weights().items()}, "best.pickle"
    )
    run("best.pickle", "piano")
    monkeypatch.chdir("piano")
    tokenizer, piece = AutoTokenizer.from_pretrained("."), random_performance(0)
    assert (len(tokenizer), tokenizer.bos_token_id, tokenizer.pad_token_id) == (390, None, 389)
    assert tokenizer.encode(piece) == MidiTokenizer("note-off").encode(piece)[1:]
    exec(code(Path("README.md").read_text()))
    assert len(read_midi("music.mid")) > 2
    with pytest.raises(ValueError, match="needs a primer"):
        pipeline("music-generation", model=".")(seconds=1)


def test_unaided_it_is_offered_only_the_ids_that_it_has():
    torch.save(relative_weights(), "best.pickle")
    model, tokenizer = from_gwinndr("best.pickle")
    play = pipeline("music-generation", model=model, tokenizer=tokenizer)
    [result] = play(random_performance(0, notes=2), constrained=False, do_sample=False, max_new_tokens=5)
    assert max(result["token_ids"]) < 390


class WritesAFile:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Wout.bias": WritesAFile()}, "could run code"),
        ({"epoch": 3}, "expected a state dict"),
        ({"Wout.bias": None}, "lm_head.bias is missing"),
        ({"embedding.weight": None}, "not a checkpoint of"),
        ({"gate.weight": torch.ones(1)}, "gate.weight is extra"),
        ({"Wout.bias": torch.ones(3)}, "has the shape"),
        ({"Wout.bias": torch.full((390,), torch.nan)}, "not finite"),
        ({"embedding.weight": torch.ones(500, 24)}, "500 ids"),
        ({"embedding.weight": torch.ones(1).expand(390, 10**9)}, "far more numbers"),
        ({"positional_encoding.pe": torch.ones(48, 1, 24)}, "sinusoids"),
        ({"transformer.encoder.layers.1.self_attn.Er": None}, "distances is missing"),
    ],
)
def test_any_other_file_is_refused_with_the_cause(change, cause):
    torch.save({k: v for k, v in (relative_weights() | change).items() if v is not None}, "odd.pickle")
    with pytest.raises(ValueError, match=f"odd.pickle: .*{cause}"):
        run("odd.pickle", "piano")
    assert list(Path().iterdir()) == [Path("odd.pickle")]


def test_a_model_is_replaced_only_when_asked_and_only_by_a_whole_one():
    torch.save(relative_weights(), "best.pickle")
    Path("cut.pickle").write_bytes(Path("best.pickle").read_bytes()[:5000])
    (trained("mine") / "notes.txt").write_text("keep")
    before = contents("mine")
    for words, cause in (
        (["best.pickle"], "--force"),
        (["cut.pickle", "--force"], "damaged"),
        (["gone.pickle", "--force"], "no file"),
        (["best.pickle", "--force", "--heads", 2], "3 heads, not 2"),
        (["mine", "--force"], "in place"),
        (["music-transformer-pop", "--force"], "only a TunesFormer"),
    ):
        with pytest.raises((ValueError, OSError), match=cause):
            run(*words, "-o", "mine")
        assert contents("mine") == before
    run("best.pickle", "mine", "--force")
    assert Path("mine/notes.txt").exists() and not Path("mine/run.json").exists()


def test_an_exported_gpt2_loads_and_generates_where_ritornello_cannot_be_imported():
    run("tunesformer-folk", "gpt2")
    assert not list(Path("gpt2").glob("*.py")) and "model-index" in Path("gpt2/README.md").read_text()
    text = '[SECS_2][BARS_8][SIM_10][BARS_32]L:1/8\nM:6/8\nK:D\n"G" [GB]2 ^c , d .e\t|'
    script = f"""
import json, sys
sys.modules["ritornello"] = None
import transformers
transformers.set_seed(0)
{code(Path("gpt2/README.md").read_text())}
tokenizer = transformers.AutoTokenizer.from_pretrained(".")
model = transformers.AutoModelForCausalLM.from_pretrained(".")
batch = tokenizer({text!r}, return_tensors="pt")
assert type(model) is transformers.GPT2LMHeadModel
assert tokenizer.decode(batch.input_ids[0], skip_special_tokens=True) == {text!r}
print(json.dumps([batch.input_ids.tolist(), model(**batch).logits.tolist()]))
"""
    output = subprocess.run([sys.executable, "-c", script], cwd="gpt2", check=True, stdout=subprocess.PIPE)
    *tune, numbers = output.stdout.decode().splitlines()
    assert tune[0] == "X:1" and tune[1].startswith("L:") and "|" in tune[-1]
    ids, logits = map(torch.tensor, json.loads(numbers))
    assert ids.tolist() == [AbcTokenizer().encode(text)]
    original = AutoModel.from_pretrained(ritornello.checkpoint_path("tunesformer-folk"))
    torch.testing.assert_close(logits, original(ids).logits, atol=1e-4, rtol=0)
    with pytest.raises(Exception, match="UNK"):
        AutoTokenizer.from_pretrained("gpt2")("K:D\n♭")


@pytest.mark.parametrize("placement", ["GP", "SBCP"])
def test_an_export_writes_the_same_tunes_in_our_pipeline(placement):
    original = tiny.composer(placement)
    original.save_pretrained("ours")
    run("ours", "gpt2")
    exported = pipeline("music-generation", model="gpt2")
    assert exported(form="A2B2", seed=1)[0]["token_ids"] == original(form="A2B2", seed=1)[0]["token_ids"]
