import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoTokenizer, GPT2Config, GPT2LMHeadModel, get_scheduler, pipeline

from ritornello import checkpoint_path
from ritornello.hub_cards.model_repository import model_files
from ritornello.tokenization import AbcTokenizer
from ritornello.training import sources
from ritornello.training.arguments import parse_arguments, portable_command
from ritornello.training.optimizer import orthogonalize
from ritornello.training.run import main
from ritornello.training.trainer import attend_in_blocks
from tests import tiny
from tests.music import random_performance
from tests.training.runs import SHORT_CONTEXT, command, train, weights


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
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert str(data.parent) not in card.content
    [shown] = re.findall(r"    accelerate launch train\.py (.*)", card.text)
    expected = command(model, data.name, tmp_path.name, "--max_steps", 20, "--data_credit", credit, *flags)
    assert shlex.split(shown) == expected
    monkeypatch.chdir(tmp_path)
    exec(card.text.split("```python")[1].split("```")[0])
    assert (tmp_path / "music.mid").read_bytes().startswith(b"MThd")


def test_validation_loss_is_the_mean_over_all_tokens(tmp_path):
    pieces = [random_performance(seed, notes=notes) for seed, notes in enumerate((50, 5, 90, 30))]
    for number, piece in enumerate(pieces):
        piece.save(tmp_path / f"{number}.mid")
    (tmp_path / "splits.csv").write_text(
        "file,split\n0.mid,train\n1.mid,validation\n2.mid,validation\n3.mid,test\n"
    )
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
    row = tokenizer(tmp_path / "3.mid", return_tensors="pt")["input_ids"]
    assert record["test"]["loss"] == pytest.approx(model(row, labels=row).loss.item(), rel=1e-4)


def test_an_empty_or_missing_folder_stops_with_the_cause(tmp_path):
    with pytest.raises(SystemExit, match="at least two"):
        train("tunesformer", tmp_path, tmp_path / "out")
    with pytest.raises(SystemExit, match="no such file or folder"):
        train("tunesformer", tmp_path / "missing", tmp_path / "out")


def test_with_no_data_it_trains_on_music21s_tunes(tmp_path, monkeypatch):
    books = sources.music21_folders()
    counts = [
        sum(len(re.findall(rb"(?m)^X:", one.read_bytes())) for one in book.glob("*.abc")) for book in books
    ]
    assert all(counts) and sum(counts) > 4000
    monkeypatch.setattr(sources, "music21_folders", lambda: [min(book.glob("*.abc")) for book in books])
    flags = ["--model", "tunesformer", "--size", "tiny", "--max_steps", "2", "--eval_strategy", "no"]
    record = main([*flags, "--output_dir", str(tmp_path)])
    assert record["data"]["read"] > 100 and "O'Neill" in record["data"]["credit"]
    assert pipeline("music-generation", model=tmp_path)(form="A2")[0]["music"].form.bars == [2]


@pytest.mark.parametrize("shape", [(16, 48), (48, 16), (4, 4)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_muons_update_is_nearly_the_polar_factor(shape, dtype):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalize(matrix.to(dtype)) - left @ right, ord=2) < 0.35


def test_the_attention_that_trains_a_tunesformer_in_bfloat16_is_gpt2s():
    torch.manual_seed(0)
    shape = {"n_layer": 2, "n_embd": 16, "n_head": 2, "vocab_size": 179, "initializer_range": 0.5}
    model = GPT2LMHeadModel(GPT2Config(**shape, scale_attn_by_inverse_layer_idx=True)).eval()
    ids = torch.randint(179, (2, 150))
    expected = model(ids).logits
    attend_in_blocks(model)
    torch.testing.assert_close(model(ids).logits, expected, atol=1e-4, rtol=0)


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


def test_the_best_model_is_kept_and_trackers_get_the_scores(tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    for seed in range(2):
        random_performance(seed, notes=30).save(tmp_path / f"{seed}.mid")
    output, flags = tmp_path / "out", ["--transpose", 0, "--tempo", 0, "--velocity", 0, "--windows", "full"]
    flags += [
        "--max_steps",
        30,
        "--learning_rate",
        0.05,
        "--save_total_limit",
        1,
        "--report_to",
        "tensorboard",
    ]
    record = train("music-transformer", tmp_path, output, *flags)  # it learns its one piece by heart

    log = events.EventAccumulator(str(next(output.rglob("events.*")).parent)).Reload()
    best = min(log.Scalars("eval/loss"), key=lambda event: event.value)
    assert record["best_step"] == best.step < record["steps"]
    assert weights(output) == weights(output / f"checkpoint-{best.step}") != weights(output / "checkpoint-30")
    for name, value in record["validation"].items():
        [logged] = (event.value for event in log.Scalars(f"eval/{name}") if event.step == best.step)
        assert logged == pytest.approx(value)
    train("music-transformer", tmp_path, tmp_path / "last", *flags, "--load_best_model_at_end", "false")
    assert weights(tmp_path / "last") == weights(output / "checkpoint-30")


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_a_diverged_run_stops_with_the_cause_and_saves_no_model(rate, data, tmp_path):
    with pytest.raises(SystemExit, match=r"diverged.*at step \d.*--learning_rate"):
        train("tunesformer", data, tmp_path, *SHORT_CONTEXT, "--max_steps", 50, "--learning_rate", rate)
    assert not list(tmp_path.rglob("*.safetensors"))


@pytest.mark.parametrize("base", ["ours", "gpt2"])
def test_fine_tuning_starts_from_the_base_model(base, data, tmp_path):
    if base == "ours":
        start = tiny.tunesformer(n_positions=128)
        start.save_pretrained(tmp_path / base)
        AbcTokenizer("SP").save_pretrained(tmp_path / base)
    else:  # as the authors saved theirs: GPT-2's special ids, a pickle, and no tokenizer
        start = GPT2LMHeadModel(GPT2Config(vocab_size=179, n_layer=1, n_embd=16, n_head=2, n_positions=128))
        start.config.save_pretrained(tmp_path / base)
        torch.save(start.state_dict(), tmp_path / base / "pytorch_model.bin")
    flags = ["--base_model", tmp_path / base, "--max_steps", 2]
    record = train("tunesformer", data, tmp_path / "out", *flags)
    assert (record["recipe"]["name"], record["recipe"]["base_model"]) == ("fine-tune", base)
    assert record["tokens"] == {"ours": "SP", "gpt2": "GP"}[base]
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in model_files(tmp_path / "out"))
    tuned = AutoModel.from_pretrained(tmp_path / "out")
    assert 0 < (tuned.lm_head.weight - start.lm_head.weight).abs().max() < 1e-3
    assert tuned.config.eos_token_id == tuned.generation_config.eos_token_id == 3
    for model, more, cause in (
        ("music-transformer", [], "not a music-transformer"),
        ("tunesformer", ["--config_overrides", "n_layer=5"], "no weights that fit"),
        ("tunesformer", ["--output_dir", tmp_path / base, "--overwrite_output_dir"], "another --output_dir"),
    ):
        with pytest.raises(SystemExit, match=cause):
            train(model, data, tmp_path / "other", *flags, *more)


def test_a_bundled_model_is_fine_tuned_by_its_name(data, tmp_path):
    flags = ["--base_model", "tunesformer-folk", "--max_steps", 1, "--per_device_train_batch_size", 1]
    record = train("tunesformer", data, tmp_path, *flags)
    bundled = checkpoint_path("tunesformer-folk")
    start, tuned = (AutoModel.from_pretrained(folder).lm_head.weight for folder in (bundled, tmp_path))
    assert (tuned - start).abs().max() < 1e-3
    assert record["recipe"]["base_model"] == "tunesformer-folk"
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "fine-tuned from tunesformer-folk (see Training)," in card
    assert "--base_model tunesformer-folk " in card
    assert bundled not in card
    assert portable_command(["--base_model", bundled]) == ["--base_model", "tunesformer-folk"]


def test_repeats_change_what_is_learnt_and_turn_recall_on(tmp_path):
    (tmp_path / "data").mkdir()
    for seed in range(3):
        random_performance(seed, notes=150, seconds=60).save(tmp_path / "data" / f"{seed}.mid")
    for share in ("0", "1"):
        train("music-transformer", tmp_path / "data", tmp_path / share, "--max_steps", 2, "--repeats", share)
        saved = json.loads((tmp_path / share / "generation_config.json").read_text())
        card = (tmp_path / share / "README.md").read_text(encoding="utf-8")
        assert ("recall" in saved) == ("`recall`" in card) == (share == "1")
    assert weights(tmp_path / "0") != weights(tmp_path / "1")


def test_a_card_has_the_command_of_each_run_that_led_to_its_weights(data, tmp_path):
    names = ["music-transformer-pop", "second", "third"]
    train("music-transformer", data, tmp_path / names[0], "--max_steps", 1)
    for steps, (base, name) in enumerate(pairwise(names), 2):
        train(
            "music-transformer", data, tmp_path / name, "--base_model", tmp_path / base, "--max_steps", steps
        )
    card = (tmp_path / "third" / "README.md").read_text(encoding="utf-8")
    assert re.findall(r"(It|Then it) trained for (\d)", card) == [
        ("It", "1"),
        ("Then it", "2"),
        ("Then it", "3"),
    ]
    assert re.findall(r"--output_dir (\S+)", card) == names
    assert re.findall(r"--base_model (\S+)", card) == [
        "./music-transformer-pop",
        "second",
    ]  # not the bundled one
    assert "fine-tuned from second (see Training)," in card and "| Setting of the last run |" in card


@pytest.mark.parametrize("override", ["n_layers=3", "n_layer", "n_layer=many", "resid_pdrop=some"])
def test_a_bad_override_is_refused(override, data, tmp_path):
    with pytest.raises(SystemExit, match="--config_overrides"):
        train("tunesformer", data, tmp_path, "--config_overrides", override)


def test_the_thesis_recipe_has_the_schedule_of_vaswani_et_al_and_flags_override_it():
    words = ["--model", "music-transformer", "--size", "paper", "--output_dir", "out"]
    run, args = parse_arguments(words)
    assert (run.muon, run.transpose, args.per_device_train_batch_size) == (False, 0, 2)
    optimizer = torch.optim.SGD([torch.zeros(1)], args.learning_rate)
    [factor] = get_scheduler(
        args.lr_scheduler_type, optimizer, args.get_warmup_steps(10**6), 10**6
    ).lr_lambdas
    for step in (1, 4000, 50_000):
        assert args.learning_rate * factor(step) == pytest.approx(
            512**-0.5 * min(step**-0.5, step * 4000**-1.5)
        )
    run, args = parse_arguments([*words, "--optim", "muon", "--learning_rate", "0.5"])
    assert run.muon and args.learning_rate == 0.5


def test_the_best_model_by_nats_a_note_is_the_one_with_the_fewest():
    words = ["--model", "tunesformer", "--output_dir", "out", "--metric_for_best_model"]
    assert parse_arguments([*words, "eval_nats_per_note"])[1].greater_is_better is False
    assert parse_arguments([*words, "accuracy"])[1].greater_is_better is True


def test_a_command_shows_no_path_of_this_machine(tmp_path):
    words = ["--fsdp_config", str(tmp_path / "f.json"), "--hub-token", "x", "--resume", "--seed=1"]
    assert portable_command(words) == ["--fsdp_config", "f.json", "--seed", "1"]


def test_the_docs_code_runs(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-tunes").symlink_to(data)
    page = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], {})
    assert "train.py --model tunesformer --size tiny" in (tmp_path / "runs/trial/README.md").read_text()
    for words in re.findall(r" train\.py (.*)", page.replace("\\\n", "")):
        assert parse_arguments(shlex.split(words))[1].output_dir.startswith("runs/")
