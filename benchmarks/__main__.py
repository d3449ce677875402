"""Everything that is timed, side by side with its peers: `python -m benchmarks [PART ...] [--midi FOLDER ...]`.

The peers are in the `benchmarks` extra. llama.cpp is timed when `llama-batched-bench` is on the path.
Run it on an idle machine.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import torch
import transformers

from benchmarks import commands, formats, generation, llama_cpp, metrics, training
from tests.music import random_performance


def main() -> None:
    parts = {
        "tunes": generation.tunes,
        "large-tunes": generation.large_tunes,
        "pieces": generation.pieces,
        "commands": commands.commands,
        "training": training.training,
        "midi": lambda: formats.midi(folders),
        "abc": formats.abc,
        "metrics": lambda: metrics.metrics(folders),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(parts)}; by default, all.")
    parser.add_argument(
        "--midi", type=Path, nargs="+", help="Folders of real music; by default, random notes."
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        folders = arguments.midi or [Path(scratch, "random")]
        for seed in range(0 if arguments.midi else 20):
            folders[0].mkdir(exist_ok=True)
            random_performance(seed, notes=1500, seconds=180).save(folders[0] / f"{seed}.mid")
        print(
            f"{torch.get_num_threads()} threads, torch {torch.__version__}, llama.cpp {llama_cpp.PROGRAM or 'absent'}\n"
        )
        print("| Work | Ours | Peer | Theirs | Ratio |\n|---|---|---|---|---|")
        for name in arguments.parts or parts:
            for row in parts[name]():
                print(row, flush=True)


if __name__ == "__main__":
    main()
