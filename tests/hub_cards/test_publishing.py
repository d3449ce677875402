import json
import subprocess
import sys
from pathlib import Path

import evaluate
import pytest
import torch
import typer
from huggingface_hub import ModelCard, RepoCard
from transformers import AutoModel, AutoTokenizer, GPT2Config, GPT2LMHeadModel, pipeline
from typer.testing import CliRunner

from ritornello.cli.publish import publish as command
from ritornello.evaluation import measure
from ritornello.evaluation.metrics import METRICS
from ritornello.hub_cards import publish, publish_metric
from ritornello.notation import read_midi
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from tests import plain_abc, tiny
from tests.hub_cards.examples import BARE, code, contents, trained
from tests.loopback_hub import Repo
from tests.music import random_abc, random_performance


def run(*words):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, words, catch_exceptions=False).output


def same_weights(one, other):
    return all(map(torch.equal, one.state_dict().values(), other.state_dict().values()))


def card_of(repo):
    return ModelCard(repo.files["README.md"].decode())


def test_only_the_model_goes_up_privately_in_one_commit_and_its_card_runs(hub, tmp_path):
    folder = trained(tmp_path / "run")
    for name in ("checkpoint-5/model.safetensors", "runs/events", "training_args.bin", "corpus_report.txt"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(str(tmp_path))
    (folder / "LICENSE").write_text("terms")
    with open(folder / "README.md", "a") as card:
        card.write("\nA line of my own.\n")
    before = contents(folder)
    publish(folder, "reels")
    repo = hub["me/reels"]
    assert (repo.private, repo.commits, set(repo.files)) == (True, 1, BARE | {"run.json", "LICENSE"})
    assert not any(str(tmp_path).encode() in content for content in repo.files.values())
    assert contents(folder) == before
    assert "A line of my own." in card_of(repo).text and "this folder" not in card_of(repo).text
    assert card_of(repo).data.model_name == "reels" and "\n# reels\n" in card_of(repo).text
    exec(code(repo.files["README.md"]))
    assert len(read_midi("music.mid"))
    assert same_weights(AutoModel.from_pretrained("me/reels"), AutoModel.from_pretrained(folder))
    assert AutoTokenizer.from_pretrained("me/reels").placement == "SP"


def test_without_the_import_the_trust_flag_loads_a_folder_that_had_no_loader(hub):
    folder = trained()
    (folder / "modeling_ritornello.py").unlink()
    for path in folder.glob("*config.json"):
        path.write_text(
            json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "auto_map"})
        )
    [expected] = pipeline("music-generation", model=str(folder))(form="A2A2", seed=1)
    publish(folder, "me/old")
    tiny.player().push_to_hub("me/piano")
    script = """
import sys, transformers
assert "ritornello" not in sys.modules
compose = transformers.pipeline("music-generation", model="me/old", trust_remote_code=True)
print(compose(form="A2A2", seed=1)[0]["token_ids"])
for auto in (transformers.AutoModel, transformers.AutoTokenizer):
    auto.from_pretrained("me/piano", trust_remote_code=True).save_pretrained("again")
"""
    output = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout
    assert json.loads(output) == expected["token_ids"]
    assert {path.name for path in Path("again").iterdir()} == BARE - {"README.md"}


@pytest.mark.parametrize(
    ("step", "failure"),
    [("create", 403), ("preupload", 403), ("batch", 403), ("blobs", 403), ("commit", 500), ("commit", None)],
)
def test_a_failed_upload_loses_nothing_and_can_be_repeated(step, failure, hub):
    before = contents(trained())
    hub.failing, hub.failure = step, failure
    with pytest.raises(OSError, match="upload to me/reels failed"):
        run("run", "me/reels")
    assert contents("run") == before
    assert not any(repo.files for repo in hub.repos.values())
    hub.failing = None
    assert "me/reels (private)" in run("run", "me/reels")
    assert hub["me/reels"].files["model.safetensors"] == Path("run/model.safetensors").read_bytes()


def test_nothing_is_made_public_or_replaced_unasked(hub):
    trained()
    with pytest.raises(OSError, match="Invalid username"):
        publish("run", "me/open", token="wrong")
    run("run", "me/open", "--public")
    assert not hub["me/open"].private
    with pytest.raises(PermissionError, match="is public"):
        publish("run", "me/open")
    with pytest.raises(PermissionError, match="is public"):
        tiny.player().push_to_hub("me/open")
    with pytest.raises(FileExistsError, match="--force"):
        run("run", "me/open", "--public")
    assert hub["me/open"].commits == 1
    run("run", "me/open", "--public", "--force")
    AbcTokenizer("SP").push_to_hub("me/open")
    assert hub["me/open"].commits == 3


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer_config.json"])
def test_an_incomplete_folder_makes_no_repository(name, hub):
    (trained() / name).unlink()
    with pytest.raises(FileNotFoundError, match=name.split("_")[0]):
        publish("run", "me/reels")
    assert not hub.repos


def test_a_pushed_model_keeps_its_results_only_while_it_keeps_its_weights(hub, tmp_path):
    model = AutoModel.from_pretrained(trained(tmp_path / "run"))
    model.push_to_hub("me/reels", tags="jigs")
    repo = hub["me/reels"]
    assert repo.private and set(repo.files) == BARE | {"run.json"}
    assert card_of(repo).data.eval_results and "jigs" in card_of(repo).data.tags

    model = AutoModel.from_pretrained("me/reels")
    model.push_to_hub("me/copy")
    assert card_of(hub["me/copy"]).data.eval_results and "me/copy" in code(hub["me/copy"].files["README.md"])
    model.lm_head.weight.data[5] += 1
    model.push_to_hub("me/reels", max_shard_size="100KB")
    assert not {"run.json", "model.safetensors"} & set(repo.files)
    assert not card_of(repo).data.eval_results
    assert "from the model me/reels" in card_of(repo).text and "Collected by Ann" in card_of(repo).text
    assert same_weights(AutoModel.from_pretrained("me/reels"), model)
    assert AutoTokenizer.from_pretrained("me/reels").placement == "SP"


@pytest.mark.parametrize("notation", ["duration", "note-off"])
def test_a_new_model_alone_makes_a_complete_repository(notation, hub):
    tiny.player(notation).model.save_pretrained("piano", push_to_hub=True)
    repo = hub["me/piano"]
    assert repo.private and set(repo.files) == BARE and "No training run" in card_of(repo).text
    assert pipeline("music-generation", model="me/piano").tokenizer.notation == notation


@pytest.mark.filterwarnings("ignore:no tokenizer was given")
@pytest.mark.parametrize("order", [1, -1])
def test_a_model_and_a_tokenizer_may_be_pushed_in_either_order(order, hub):
    for part in (tiny.tunesformer(), AbcTokenizer("SBCP"))[::order]:
        part.push_to_hub("me/reels")
        exec(code(hub["me/reels"].files["README.md"]).replace('"AABA"', '"A1"'))
    assert hub["me/reels"].private and set(hub["me/reels"].files) == BARE
    assert pipeline("music-generation", model="me/reels").tokenizer.placement == "SBCP"


def test_a_tokenizer_that_does_not_suit_the_model_is_refused(hub):
    publish(trained(), "me/reels")
    for tokenizer in (MidiTokenizer(), AbcTokenizer("GP")):
        with pytest.raises(ValueError, match="another tokenizer"):
            tokenizer.push_to_hub("me/reels")
    with pytest.raises(ValueError, match="not that model's"):
        tiny.tunesformer().push_to_hub("me/reels", tokenizer=MidiTokenizer())
    assert hub["me/reels"].commits == 1

    tiny.composer("BCP").push_to_hub("me/other")
    model = AutoModel.from_pretrained("run")
    model.lm_head.weight.data[5] += 1
    with pytest.raises(ValueError, match="say which is right"):
        model.push_to_hub("me/other")


def test_a_gpt2_of_the_authors_format_keeps_the_form_by_name(hub):
    """Random weights: GPT-2's own start and end ids, pickled weights with its old buffers, and no tokenizer."""
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=179, n_layer=1, n_embd=32, n_head=2))
    buffers = {"bias": torch.ones(1, 1, 1024, 1024, dtype=torch.uint8), "masked_bias": torch.tensor(-1e4)}
    torch.save(model.state_dict() | {f"transformer.h.0.attn.{k}": v for k, v in buffers.items()}, "weights")
    files = {"config.json": model.config.to_json_string().encode()}
    hub.repos["model", "them/tunes"] = Repo(
        False, files | {"pytorch_model.bin": Path("weights").read_bytes()}
    )

    compose = pipeline("music-generation", model="them/tunes")
    [result] = compose(form="A4A4B4A4", key="D", meter="6/8", seed=1)
    a, again, b, last = plain_abc.section_texts(result["music"].abc)
    assert a == again == last and plain_abc.level(a, b) <= 4
    assert list(result["music"].form.bars) == [4] * 4 and result["finish_reason"] == "stop"
    compose.push_to_hub("me/mine")
    [copied] = pipeline("music-generation", model="me/mine")(form="A4A4B4A4", key="D", meter="6/8", seed=1)
    assert copied["token_ids"] == result["token_ids"]


@pytest.mark.parametrize("name", METRICS)
def test_a_metric_loads_by_name_and_its_card_runs(name, hub):
    run(name, "my-" + name, "--metric")
    space = hub.repos["space", "me/my-" + name]
    card = RepoCard(space.files["README.md"].decode())
    assert space.private and card.data["sdk"] == "static" and f'load("me/my-{name}")' in card.text
    for folder in map(Path, (".", "folder", "training_data")):
        folder.mkdir(exist_ok=True)
        random_performance(0, notes=20, seconds=5).save(folder / "a.mid")
    for file in ("a.abc", "b.abc"):
        Path(file).write_text("X:1\nM:2/4\nL:1/4\nK:C\nCD|EF||GA|Bc|]\n")
    names = {}
    exec(code(card.text), names)
    assert isinstance(names["metric"], evaluate.Metric) and names["metric"].name == name
    if name == "pitch_class_entropy":
        assert names["result"] == measure(name, ["a.mid", "b.abc", "folder"])


def test_a_name_that_evaluate_could_not_import_is_refused(hub):
    with pytest.raises(ValueError, match="no dot"):
        publish_metric("novelty", "me/novelty.v2")
    assert not hub.repos


def test_a_corpus_goes_up_with_its_terms_and_nothing_private(hub, capsys):
    Path("tunes/reels").mkdir(parents=True)
    files = {
        "reels/a.abc": random_abc(0),
        "b.abc": random_abc(1),
        "reels/splits.csv": "file,split",
        "LICENSE": "x",
    }
    for name, text in (files | {"diary.txt": "x", "settings.xml": "<a/>", "README.md": "mine"}).items():
        Path("tunes", name).write_text(text)
    before = contents("tunes")
    words = ("tunes", "me/tunes", "--dataset", "--credit", "Ann", "--license", "cc0-1.0")
    run(*words)
    repo = hub.repos["dataset", "me/tunes"]
    assert repo.private and set(repo.files) == {*files, "README.md"} and contents("tunes") == before
    exec(code(repo.files["README.md"]))
    assert "2 read, 0 left out" in capsys.readouterr().out
    Path("tunes/b.abc").unlink()
    run(*words, "--force")
    assert "b.abc" not in repo.files and b"1 pieces" in repo.files["README.md"]
    assert "README.md" in run("tunes/reels", "--dataset", "--credit", "Ann")
    with pytest.raises(ValueError, match="--credit"):
        run("tunes", "me/tunes", "--dataset")


def test_the_docs_code_runs(hub):
    Path("tunes").mkdir()
    Path("tunes/a.abc").write_text(random_abc(0))
    exec(code((Path(__file__).parents[2] / "docs/publishing.md").read_text(encoding="utf-8")), {})
    assert len(hub.repos) == 4 and all(repo.private and repo.files for repo in hub.repos.values())
