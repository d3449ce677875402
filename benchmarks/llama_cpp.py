"""llama.cpp as a peer: a GPT-2 written as GGUF, and timed by llama.cpp's own benchmark, which does no sampling."""

import json
import shutil
import subprocess
from itertools import product
from pathlib import Path
from typing import Any

import torch

PROGRAM = shutil.which("llama-batched-bench")


def write(model: Any, path: Path, eight_bits: bool) -> None:
    import gguf

    config, writer = model.config, gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(config.n_inner or 4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, tensor in model.state_dict().items():
        is_layer = tensor.ndim == 2 and ".h." in name
        array, kind = (tensor.T if is_layer else tensor).contiguous().numpy(), None
        if eight_bits and is_layer:
            kind = gguf.GGMLQuantizationType.Q8_0
            array = gguf.quantize(array, kind)
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def rate(path: Path, sequences: int, tokens: int, thorough: bool) -> float:
    """Tokens a second, with the faster of its attention kernels; if `thorough`, on one thread as well as all."""
    rates = []
    for threads, fused in product({torch.get_num_threads(), *[1] * thorough}, ("on", "off")):
        command = (
            f"-npp 8 -ntg {tokens} -npl {sequences} -c {sequences * 512} -t {threads} -fa {fused}".split()
        )
        output = subprocess.run(
            [str(PROGRAM), "-m", path, *command, "--output-format", "jsonl"], capture_output=True, check=True
        )
        rates += [json.loads(line)["speed_tg"] for line in output.stdout.splitlines() if b"speed_tg" in line]
    return max(rates)
