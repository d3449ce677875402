"""New processes: the wait and the memory of a first call, beside the least that a stock script can do."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import ritornello
from benchmarks.timing import Row, in_a_process

RITORNELLO = ("-c", "from ritornello.cli import main; main()")
_STOCK = """
import sys, time
from transformers import GPT2LMHeadModel
model = GPT2LMHeadModel.from_pretrained(sys.argv[1])
start = time.perf_counter()
model.generate(max_new_tokens=240, eos_token_id=None)
print(time.perf_counter() - start)
"""
_FIRST_CALL = """
import time, ritornello
from transformers import pipeline
compose = pipeline("music-generation")
start = time.perf_counter()
compose(form="AB", seed=0)
print(time.perf_counter() - start)
"""


def commands() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": folder}
        ever, first = (float(in_a_process(["-c", _FIRST_CALL], **cache)[2]) for _ in range(2))
        seconds, peak, call = in_a_process(["-c", _STOCK, ritornello.checkpoint_path("tunesformer-folk")])
        yield Row("The first tune after installing", ever, "stock `generate`", float(call), "s")
        yield Row("The first tune of a process", first, "stock `generate`", float(call), "s")
        generate = [*RITORNELLO, "generate", "--form", "AB", "-o", Path(folder, "tune.abc")]
        ours, ours_peak, _ = in_a_process(generate, **cache)
        yield Row("`ritornello generate`, one tune", ours, "a stock script", seconds, "s")
        yield Row("The same, peak memory", ours_peak, "a stock script", peak, "MB")
        theirs = in_a_process(["-m", "transformers.cli.transformers", "--help"])[0]
        yield Row(
            "`ritornello --help`",
            in_a_process([*RITORNELLO, "--help"])[0],
            "`transformers --help`",
            theirs,
            "s",
        )
