import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoTokenizer, pipeline

from ritornello.training.optimizer import orthogonalize
from ritornello.training.run import main
from tests.music import random_abc, random_performance


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my music")
    (folder / "book.abc").write_text("\n".join(map(random_abc, range(20))) + "\nX:9\nK:Q\nC\n")
    for seed in range(4):
        random_performance(seed, notes=400).save(folder / f"{seed}.mid")
    return folder


def train(model, data, output, *flags):
    main(
        [
            "--model",
            model,
            "--size",
            "tiny",
            "--data",
            str(data),
            "--output_dir",
            str(output),
            "--use_cpu",
            *flags,
        ]
    )
    return json.loads((output / "run.json").read_text())


@pytest.mark.parametrize(
    ("model", "flags"),
    [("tunesformer", ["--placement", "SBCP"]), ("music-transformer", ["--notation", "note-off"])],
)
def test_a_run_learns_and_leaves_a_hub_folder_whose_card_works(model, flags, data, tmp_path, monkeypatch):
    credit = "By <b>us</b> | [x](y)"
    record = train(
        model, data, tmp_path, "--max_steps", "20", "--data_credit", credit, "--hub_token=secret", *flags
    )
    assert record["validation"]["loss"] < np.log(len(AutoTokenizer.from_pretrained(tmp_path))) - 0.3
    assert "tune X:9" in (tmp_path / "corpus_report.txt").read_text()
    assert AutoModel.from_pretrained(tmp_path).config.use_cache

    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results[0].metric_value == round(record["validation"]["loss"], 3)
    assert r"By \<b\>us\</b\> \| \[x\](y)" in card.text
    assert "secret" not in card.content and str(data.parent) not in card.content
    monkeypatch.chdir(tmp_path)
    exec(card.text.split("```python")[1].split("```")[0])
    assert (tmp_path / "music.mid").read_bytes().startswith(b"MThd")


def test_validation_loss_is_the_mean_over_all_tokens(tmp_path):
    pieces = [random_performance(seed, notes=notes) for seed, notes in enumerate((50, 5, 90))]
    for number, piece in enumerate(pieces):
        piece.save(tmp_path / f"{number}.mid")
    (tmp_path / "splits.csv").write_text("file,split\n0.mid,train\n1.mid,validation\n2.mid,validation\n")
    record = train(
        "music-transformer",
        tmp_path,
        tmp_path / "out",
        "--max_steps",
        "2",
        "--per_device_eval_batch_size",
        "1",
    )
    model, tokenizer = (
        AutoModel.from_pretrained(tmp_path / "out"),
        AutoTokenizer.from_pretrained(tmp_path / "out"),
    )
    rows = [tokenizer(tmp_path / f"{number}.mid", return_tensors="pt")["input_ids"] for number in (1, 2)]
    nats = sum(model(row, labels=row).loss.item() * (row.numel() - 1) for row in rows)
    assert record["validation"]["loss"] == pytest.approx(
        nats / sum(row.numel() - 1 for row in rows), rel=1e-4
    )
    assert record["validation"]["nats_per_note"] == pytest.approx(nats / 95, rel=1e-4)


@pytest.mark.parametrize("model", ["tunesformer", "music-transformer"])
def test_a_resumed_run_ends_with_the_same_weights_and_nothing_is_overwritten_unasked(model, data, tmp_path):
    flags = ["--max_steps", "6", "--save_steps", "3", "--eval_strategy", "no"]
    train(model, data, tmp_path / "a", *flags)
    train(model, data, tmp_path / "b", *flags, "--resume_from_checkpoint", str(tmp_path / "a/checkpoint-3"))
    assert (tmp_path / "a/model.safetensors").read_bytes() == (tmp_path / "b/model.safetensors").read_bytes()
    with pytest.raises(SystemExit, match="already holds a model"):
        train(model, data, tmp_path / "a", *flags)


def test_an_empty_or_missing_folder_stops_with_the_cause(tmp_path):
    with pytest.raises(SystemExit, match="at least two"):
        train("tunesformer", tmp_path, tmp_path / "out")
    with pytest.raises(SystemExit, match="no such file or folder"):
        train("tunesformer", tmp_path / "missing", tmp_path / "out")


def test_accelerate_launch_with_no_data_trains_on_music21s_tunes(tmp_path):
    script = Path(__file__).parents[2] / "train.py"
    flags = [
        "--model",
        "tunesformer",
        "--size",
        "tiny",
        "--max_steps",
        "2",
        "--eval_strategy",
        "no",
        "--output_dir",
        tmp_path,
    ]
    command = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", "1", script, *flags]
    subprocess.run(command, check=True, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert json.loads((tmp_path / "run.json").read_text())["data"]["read"] > 4000
    assert pipeline("music-generation", model=tmp_path)(form="A2")[0]["music"].form.bars == [2]


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muons_update_is_nearly_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalize(matrix) - left @ right, ord=2) < 0.35


def test_label_smoothing_still_predicts_the_next_token_and_other_trainer_flags_hold(data, tmp_path):
    flags = ["--label_smoothing_factor", "0.01", "--optim", "adamw_torch", "--learning_rate", "0.01"]
    flags += ["--num_train_epochs", "3", "--eval_strategy", "epoch", "--load_best_model_at_end"]
    record = train("tunesformer", data, tmp_path, *flags)
    history = json.loads((tmp_path / f"checkpoint-{record['steps']}/trainer_state.json").read_text())[
        "log_history"
    ]
    losses = [entry["eval_loss"] for entry in history if "eval_loss" in entry]
    assert len(losses) == 3 and losses == sorted(losses, reverse=True)
    assert abs([entry["loss"] for entry in history if "loss" in entry][-1] - losses[-1]) < 0.3
    optimizer = torch.load(tmp_path / f"checkpoint-{record['steps']}/optimizer.pt")
    assert all("exp_avg" in state for state in optimizer["state"].values())
