import json

import datasets
import pytest
from huggingface_hub import ModelCard, constants

from ritornello.hub_cards import publish_dataset
from ritornello.tokenization import AbcTokenizer
from ritornello.training.corpus import load_corpus
from tests.hub_cards.examples import BARE, contents
from tests.loopback_hub import TOKEN, Repo, loopback_hub
from tests.music import random_abc
from tests.training.runs import SHORT_CONTEXT, train, weights
from tests.training.test_sources import write


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    with loopback_hub(tmp_path / "home") as hub:
        yield hub


def test_a_failed_upload_loses_nothing_and_the_pushed_model_can_be_fine_tuned(hub, data, tmp_path):
    flags, output = [*SHORT_CONTEXT, "--max_steps", 2, "--push_to_hub"], tmp_path / "jigs"
    flags += ["--hub_token", TOKEN]
    hub.failing = "/commit/"
    with pytest.raises(SystemExit, match="the upload failed"):
        train("tunesformer", data, output, *flags)
    trained, hub.failing = weights(output), None
    train("tunesformer", data, output, *flags, "--resume")
    files = hub["me/jigs"].files
    assert hub["me/jigs"].private and files["model.safetensors"] == trained and "README.md" in files
    assert hub["me/jigs"].commits == 1 and set(files) == BARE | {"run.json"}
    assert not any(secret.encode() in b"".join(files.values()) for secret in (TOKEN, str(tmp_path.parent)))
    before = contents(output)
    train("tunesformer", data, output, *flags, "--resume")  # its own model may go up again
    assert contents(output) == before

    flags += ["--base_model", "me/jigs", "--resume", "--hub_model_id", "me/jigs"]
    with pytest.raises(SystemExit, match="me/jigs holds another model"):
        train("tunesformer", data, tmp_path / "tuned", *flags)
    assert files["model.safetensors"] == trained
    train("tunesformer", data, tmp_path / "tuned", *flags, "--overwrite_output_dir")
    assert files["model.safetensors"] == weights(tmp_path / "tuned") != trained

    flags += ["--hub_model_id", "me/more", "--hub_private_repo", "false"]
    assert train("tunesformer", data, tmp_path / "tuned", *flags)["recipe"]["base_model"] == "me/jigs"
    card = ModelCard(hub["me/more"].files["README.md"].decode())
    assert not hub["me/more"].private and card.data.base_model == "me/jigs" and card.data.eval_results


def test_a_published_corpus_trains_by_name_as_its_folder_does_and_then_offline(hub, tmp_path, monkeypatch):
    def digest(data):
        return load_corpus(data, AbcTokenizer()).digest()

    files = {
        f"my reels/{name}": random_abc(at).encode()
        for at, name in enumerate(["a.abc", "\u00e9.ABC", "c.abc"])
    }
    files["Splits.csv"] = (
        "file,split\nmy reels/a.abc,test\nmy reels/\u00e9.ABC,train\nmy reels/c.abc,val".encode()
    )
    folder = write(tmp_path / "tunes", files)
    publish_dataset(folder, "me/tunes", "Ann")
    record = train("tunesformer", "me/tunes", tmp_path / "out", *SHORT_CONTEXT, "--max_steps", 1)
    assert (record["data"]["name"], record["settings"]["data"]) == ("me/tunes", digest(folder))
    assert record["data"]["sequences"] == {"train": 1, "validation": 1, "test": 1}

    publish_dataset(write(folder, {"my reels/a.abc": random_abc(9).encode()}), "me/tunes", "Ann")
    assert digest("me/tunes") == digest(folder) != record["settings"]["data"]
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert digest("me/tunes") == digest(folder)


def test_a_sample_file_beside_a_datasets_rows_is_not_taken_for_the_corpus(hub):
    rows = "".join(json.dumps({"abc": random_abc(seed)}) + "\n" for seed in range(3))
    files = {"train.jsonl": rows.encode(), "sample.abc": random_abc(0).encode()}
    hub.repos["dataset", "me/tunes"] = Repo(True, files)
    assert load_corpus("me/tunes", AbcTokenizer()).report.read == 3


@pytest.mark.parametrize("streaming", [False, True])
def test_a_dataset_on_the_hub_is_read_again_after_a_commit(streaming, hub, cache):
    def rows(*seeds):
        return "".join(json.dumps({"abc": random_abc(seed), "by": "us"}) + "\n" for seed in seeds).encode()

    def titles():
        corpus = load_corpus("me/tunes", AbcTokenizer(), column="abc", streaming=streaming)
        return [[tune.title for tune in corpus.music(split)] for split in ("train", "validation")]

    repo = hub.repos["dataset", "me/tunes"] = Repo(
        True, {"train.jsonl": rows(0, 1), "validation.jsonl": rows(2)}
    )
    assert titles() == [["Tune 0", "Tune 1"], ["Tune 2"]]
    repo.files["validation.jsonl"] = rows(3)
    assert titles() == [["Tune 0", "Tune 1"], ["Tune 3"]]
    assert any(cache.rglob("*-train.arrow")) != streaming
