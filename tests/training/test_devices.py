import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from accelerate.commands.launch import _validate_launch_command, launch_command_parser
from safetensors.torch import load_file
from torch.distributed.fsdp import fully_shard

from ritornello.training.arguments import parse_arguments
from ritornello.training.hardware import hardware_defaults
from ritornello.training.optimizer import Muon
from tests import tiny
from tests.training.runs import SHORT_CONTEXT, command, in_processes, train

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_ranks_learn_what_one_process_does(data, tmp_path):
    flags = [
        "--max_steps",
        4,
        "--eval_steps",
        2,
        "--validation_share",
        0.25,
        "--per_device_eval_batch_size",
        2,
    ]
    flags += ["--bf16", "false"]
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--main_process_port", str(free_port())]
    launch += ["--config_file", ROOT / "configs/several_gpus.yaml", ROOT / "train.py"]
    ranks = command("tunesformer", data, tmp_path / "two", *flags, "--per_device_train_batch_size", 2)
    subprocess.run([*launch, *ranks], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
    two = json.loads((tmp_path / "two/run.json").read_text())
    one = train("tunesformer", data, tmp_path / "one", *flags, "--per_device_train_batch_size", 4)

    states = sorted(path.name for path in (tmp_path / "two/checkpoint-4").glob("rng_state*"))
    assert states == ["rng_state_0.pth", "rng_state_1.pth"]
    assert (two["processes"], one["processes"]) == (2, 1)
    assert two["recipe"] == one["recipe"]
    assert two["validation"] == pytest.approx(one["validation"], rel=1e-3)
    found, expected = (load_file(tmp_path / name / "model.safetensors") for name in ("two", "one"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def sharded_steps(rank, meeting):
    torch.distributed.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    whole, sharded = tiny.music_transformer(), tiny.music_transformer()
    fully_shard(sharded, mesh=torch.distributed.init_device_mesh("cpu", (2,)))
    ids = torch.randint(300, (2, 16))
    for model, rows in ((whole, ids), (sharded, ids[rank : rank + 1])):
        optimizer = Muon(model, 0.01, 0.1, eps=1e-4)
        for _ in range(2):
            model(rows, labels=rows).loss.backward()
            optimizer.step()
            model.zero_grad()
    for name, weight in sharded.state_dict().items():
        torch.testing.assert_close(weight.full_tensor(), whole.state_dict()[name], atol=1e-4, rtol=0)


def test_muon_takes_the_same_steps_on_shards(tmp_path):
    assert in_processes(sharded_steps, (0, tmp_path / "meeting"), (1, tmp_path / "meeting")) == [0, 0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("several_machines", {"multi_gpu": True, "num_machines": 2, "machine_rank": 1}),
        ("fsdp", {"use_fsdp": True, "fsdp_version": 2, "fsdp_state_dict_type": "FULL_STATE_DICT"}),
    ],
)
def test_the_launcher_reads_the_configs(name, expected):
    words = ["--config_file", str(ROOT / f"configs/{name}.yaml"), "--machine_rank", "1", "train.py"]
    args = _validate_launch_command(launch_command_parser().parse_args(words))[0]
    assert {key: getattr(args, key) for key in expected} == expected


def test_bfloat16_is_the_default_only_where_it_is_native(data, tmp_path, monkeypatch):
    def precision(*flags):
        return parse_arguments(command("tunesformer", data, tmp_path, *flags))[1].mixed_precision

    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True})
    assert precision() == "no"
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True})
    assert (precision(), precision("--bf16", "false")) == ("bf16", "no")
    record = train("music-transformer", data, tmp_path, *SHORT_CONTEXT, "--max_steps", 1)
    assert record["recipe"]["precision"] == "bfloat16"
    assert {weight.dtype for weight in load_file(tmp_path / "model.safetensors").values()} == {torch.float32}


@pytest.mark.parametrize("native", [True, False])
def test_a_gpu_gets_workers(native, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation
    )
    defaults = hardware_defaults(use_cpu=False, fp16=False)
    assert defaults["bf16"] == native and defaults["dataloader_num_workers"] > 0
    assert not hardware_defaults(use_cpu=False, fp16=True)["bf16"]
