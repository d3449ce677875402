"""Tokenized corpora on disk, as Arrow files that are mapped into memory, not read into it."""

import atexit
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

_BATCH_BYTES = 16 * 2**20


def file_digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cached(stamp: Any, schema: pa.Schema, build: Callable[[], Iterable[pa.RecordBatch]]) -> datasets.Dataset:
    """The dataset that `build` gives, which is called only if nothing whole is kept under this stamp.

    A file's name holds the digest of its content, so damage shows, and it gets that name in one step.
    """
    key = hashlib.sha256(json.dumps(stamp).encode()).hexdigest()[:32]
    folder = Path(datasets.config.HF_DATASETS_CACHE) / "ritornello"
    for path in folder.glob(f"{key}-*.arrow"):
        with suppress(OSError):
            if path.stem == f"{key}-{file_digest(path)}":
                return datasets.Dataset.from_file(str(path))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(dir=folder)
    except OSError:  # a cache that cannot be written costs only time
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        staging = tempfile.TemporaryDirectory(dir=folder)
    with staging:
        draft = Path(staging.name, "draft")
        with open(draft, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
            for batch in _joined(build()):
                writer.write_batch(batch)
        path = folder / f"{key}-{file_digest(draft)}.arrow"
        os.replace(draft, path)
    return datasets.Dataset.from_file(str(path))


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """In large batches a short column lies in few places, so reading it maps few pages."""
    waiting = []
    for batch in batches:
        waiting.append(batch)
        if sum(one.nbytes for one in waiting) >= _BATCH_BYTES:
            yield pa.concat_batches(waiting)
            waiting = []
    if waiting:
        yield pa.concat_batches(waiting)
