"""Tiny runs, in this process or in one that can be killed."""

import multiprocessing
import os
import signal
import sys

import torch

from ritornello.training.run import main

SHORT_CONTEXT = "--config_overrides", "max_position_embeddings=128"


def command(model, data, output, *flags):
    words = ["--model", model, "--size", "tiny", "--data", data, "--output_dir", output, "--use_cpu", *flags]
    return [*map(str, words), "--disable_tqdm", "true"]


def train(model, data, output, *flags):
    return main(command(model, data, output, *flags))


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def in_processes(function, *calls):
    """The exit codes of calls made at once. The processes fork from a server that has imported torch."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ritornello.training.run"])
    cache = os.environ["HF_DATASETS_CACHE"]
    processes = [context.Process(target=_call, args=(cache, function, call)) for call in calls]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def _call(cache, function, arguments):
    import datasets

    datasets.config.HF_DATASETS_CACHE = cache
    torch.set_num_threads(1)
    function(*arguments)


def killed_at(argv, event, name):
    """Run a command until it is about to open, rename or remove a file whose path ends with `name`."""

    def watch(happening, arguments):
        if happening == event and str(arguments[0]).endswith(name):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    main(argv)
