import json
import shutil
import signal

import pytest
from transformers import AutoModel

from ritornello.training import run_folder
from tests.music import random_abc
from tests.training.runs import SHORT_CONTEXT, command, in_processes, killed_at, train, weights

FLAGS = (*SHORT_CONTEXT, "--max_steps", 6, "--save_steps", 3, "--eval_steps", 3)


@pytest.mark.parametrize("model", ["tunesformer", "music-transformer"])
def test_a_resumed_run_ends_with_the_same_weights_and_record(model, data, tmp_path):
    whole = train(model, data, tmp_path / "a", *FLAGS)
    again = ["--resume_from_checkpoint", tmp_path / "a/checkpoint-3", "--dataloader_num_workers", 1]
    assert (
        0 < run_folder.read_progress(tmp_path / "a/checkpoint-3")["cpu_seconds"] < whole["cpu_seconds"] + 0.05
    )
    progress = run_folder.read_progress(tmp_path / "a/checkpoint-3") | {"cpu_seconds": 1e6}
    if model == "tunesformer":  # a checkpoint that did not count it
        del progress["cpu_seconds"]
    run_folder.write_json(tmp_path / "a/checkpoint-3/progress.json", progress)
    resumed = train(model, data, tmp_path / "b", *FLAGS, *again)
    assert "cpu_seconds" not in resumed if model == "tunesformer" else resumed["cpu_seconds"] >= 1e6
    assert weights(tmp_path / "a") == weights(tmp_path / "b")
    assert (whole["recipe"], whole["validation"]) == (resumed["recipe"], resumed["validation"])


def test_intervals_given_as_shares_resume_with_no_warning(data, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr("transformers.trainer_utils.logger.warning_once", said.append)
    flags = (*SHORT_CONTEXT, "--max_steps", 3, "--save_steps", 0.5, "--eval_steps", 0.5)
    train("tunesformer", data, tmp_path / "a", *flags)
    train(
        "tunesformer", data, tmp_path / "b", *flags, "--resume_from_checkpoint", tmp_path / "a/checkpoint-2"
    )
    assert not said


def test_a_run_killed_again_and_again_while_saving_ends_with_the_same_weights(data, tmp_path):
    flags = ["--config_overrides", "n_positions=128,resid_pdrop=0.2", "--resume", "--save_total_limit", 1]
    flags += ["--max_steps", 8, "--save_steps", 2, "--eval_steps", 4]
    whole, broken = (command("tunesformer", data, tmp_path / name, *flags) for name in ("whole", "broken"))
    assert in_processes(killed_at, (whole, "nothing", "")) == [0]
    for moment in (
        ("open", "checkpoint-2/trainer_state.json"),
        ("os.rename", ".saving/checkpoint-4"),
        ("os.remove", "optimizer.pt"),
        ("open", "checkpoint-8/progress.json"),
        ("os.rename", "model/model.safetensors"),
        ("os.rename", "model/run.json"),
    ):
        assert in_processes(killed_at, (broken, *moment)) == [-signal.SIGKILL], moment
        for checkpoint in run_folder.checkpoints(tmp_path / "broken").values():
            assert run_folder.read_progress(checkpoint) and (checkpoint / "optimizer.pt").exists()
    assert in_processes(killed_at, (broken, "nothing", "")) == [0]
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")
    assert {path.name for path in (tmp_path / "broken").iterdir()} == {
        path.name for path in (tmp_path / "whole").iterdir()
    }


def test_a_run_whose_settings_do_not_name_repeats_goes_on_only_without_them(data, tmp_path):
    record = train("music-transformer", data, tmp_path, "--max_steps", 1)
    del record["settings"]["repeats"], record["earlier_runs"]
    run_folder.write_json(tmp_path / "run.json", record)
    assert train("music-transformer", data, tmp_path, "--max_steps", 1, "--resume") == record
    with pytest.raises(SystemExit, match=r"repeats was 0\.0 and is 0\.5"):
        train("music-transformer", data, tmp_path, "--max_steps", 1, "--resume", "--repeats", 0.5)


def test_a_finished_run_is_left_alone_and_a_changed_one_is_refused(data, tmp_path, capsys):
    data, output = shutil.copytree(data, tmp_path / "data"), tmp_path / "out"
    record = train("tunesformer", data, output, *FLAGS, "--resume")
    saved = (output / "model.safetensors").stat().st_mtime_ns
    assert train("tunesformer", data, output, *FLAGS, "--resume") == record
    assert "already finished" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="already holds a model"):
        train("tunesformer", data, output, *FLAGS)
    with pytest.raises(SystemExit, match="max_steps was 6 and is 9"):
        train("tunesformer", data, output, *FLAGS, "--resume", "--max_steps", 9)

    (output / "run.json").unlink()
    with pytest.raises(SystemExit, match="transpose was 6 and is 0"):
        train("tunesformer", data, output, *FLAGS, "--resume", "--transpose", 0)
    with (
        run_folder.claim(output, run_folder.contents(output)),
        pytest.raises(SystemExit, match="another run"),
    ):
        train("tunesformer", data, output, *FLAGS, "--resume")
    (data / "more.abc").write_text(random_abc(99))
    with pytest.raises(SystemExit, match="the pieces or their split differ"):
        train("tunesformer", data, output, *FLAGS, "--resume")
    assert (output / "model.safetensors").stat().st_mtime_ns == saved

    train("tunesformer", data, output, *SHORT_CONTEXT, "--max_steps", 1, "--overwrite_output_dir")
    assert list(run_folder.checkpoints(output)) == [1]


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "README.md"])
def test_a_run_does_not_replace_a_model_or_a_readme_from_elsewhere(name, data, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(SystemExit, match="--overwrite_output_dir"):
        train("tunesformer", data, tmp_path, "--resume")
    assert (tmp_path / name).read_text() == "{}"


def test_checkpoints_without_settings_resume_and_one_cut_short_is_passed_over(data, tmp_path):
    train("tunesformer", data, tmp_path, *FLAGS)
    expected = weights(tmp_path)
    for name in ("run.json", "config.json", "checkpoint-3/progress.json", "checkpoint-6/trainer_state.json"):
        (tmp_path / name).unlink()
    state = run_folder.read_state(tmp_path / "checkpoint-3") | {"best_metric": None, "best_global_step": None}
    (tmp_path / "checkpoint-3/trainer_state.json").write_text(json.dumps(state))
    record = train("tunesformer", data, tmp_path, "--resume", "--size", "paper")
    assert weights(tmp_path) == expected and "The first 3 steps" in record["data"]["split"]
    assert AutoModel.from_pretrained(tmp_path).config.n_positions == 128
