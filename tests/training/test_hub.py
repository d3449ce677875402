import json

import datasets
import pytest

from ritornello.tokenization import AbcTokenizer
from ritornello.training.corpus import load_corpus
from tests.loopback_hub import Repo, loopback_hub
from tests.music import random_abc
from tests.training.runs import SHORT_CONTEXT, train, weights


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    with loopback_hub(tmp_path / "home") as hub:
        yield hub


def test_a_failed_upload_loses_nothing_and_the_pushed_model_can_be_fine_tuned(hub, data, tmp_path):
    flags, output = [*SHORT_CONTEXT, "--max_steps", 1, "--push_to_hub"], tmp_path / "jigs"
    hub.failing = "/commit/"
    with pytest.raises(SystemExit, match="the upload failed"):
        train("tunesformer", data, output, *flags)
    trained, hub.failing = weights(output), None
    train("tunesformer", data, output, *flags, "--resume")
    files = hub["me/jigs"].files
    assert hub["me/jigs"].private and files["model.safetensors"] == trained and "README.md" in files
    assert not any("checkpoint" in name or "report" in name for name in files)

    flags += ["--base_model", "me/jigs", "--hub_model_id", "me/more", "--hub_private_repo", "false"]
    assert train("tunesformer", data, tmp_path / "tuned", *flags)["recipe"]["base_model"] == "me/jigs"
    assert not hub["me/more"].private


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
