"""The defaults that depend on the machine, and its description."""

import ctypes
import os
import platform
from typing import Any

import torch
from transformers import TrainingArguments, is_torch_xla_available

_CPU_BFLOAT16 = ("avx512_bf16", "amx_bf16")
_MOST_WORKERS = 4
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def hardware_defaults(use_cpu: bool, fp16: bool) -> dict[str, Any]:
    """bfloat16 only where the processor has instructions for it, since emulating it is slower than float32.

    A CPU's cores are best spent on the model. Beside a GPU they prepare the next batches.
    """
    use_cpu = use_cpu or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")
    use_cpu = use_cpu or not (torch.accelerator.is_available() or is_torch_xla_available())
    cuda = not use_cpu and torch.cuda.is_available()
    if use_cpu:
        native = any(map(torch.cpu.get_capabilities().get, _CPU_BFLOAT16))
    else:
        native = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return {
        "use_cpu": use_cpu,
        "bf16": native and not fp16 and os.environ.get("ACCELERATE_MIXED_PRECISION", "no") == "no",
        "dataloader_pin_memory": cuda,
        "dataloader_num_workers": max(1, min(cores - 1, _MOST_WORKERS)) if cuda else 0,
    }


def reuse_freed_memory() -> None:
    """glibc would hand a step's tensors back to the system, and the next step would wait for fresh pages."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def describe_hardware(args: TrainingArguments) -> str:
    if args.device.type == "cuda":
        return f"{args.world_size * max(args.n_gpu, 1)} x {torch.cuda.get_device_name(args.device)}"
    if args.device.type != "cpu":
        return f"{args.world_size} x {args.device.type}"
    threads = args.world_size * torch.get_num_threads()
    name = torch.cpu.get_capabilities().get("cpu_name") or "CPU"
    return f"{name}, {threads} CPU thread{'s' * (threads > 1)}"
