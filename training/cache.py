"""Tokenized corpora on disk, as Arrow files that are mapped into memory, not read into it.

A corpus has a folder, and in it one for each version. Whoever reads or writes a version holds a lock of its
own there, and a superseded version is deleted only when no such lock is held.
"""

import atexit
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
from filelock import BaseFileLock, FileLock, Timeout

_BATCH_BYTES = 16 * 2**20
_leases: dict[Path, BaseFileLock] = {}
"""For each corpus, this process's lock on the version that it opened last."""


def file_digest(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def cached(
    corpus: Any, stamp: Any, schema: pa.Schema, build: Callable[[], Iterable[pa.RecordBatch]]
) -> datasets.Dataset:
    """The dataset that `build` gives, which is called only if nothing whole is kept under this stamp.

    It supersedes what is kept for the same `corpus` under other stamps. A file's name is the digest of its
    content, so damage shows, and it gets that name in one step.
    """
    version = Path(datasets.config.HF_DATASETS_CACHE, "ritornello", _key(corpus), _key(stamp))
    try:
        draft = _lease(version).with_suffix(".draft")
    except OSError:  # a cache that cannot be written costs only time
        draft = Path(tempfile.mkdtemp(), "draft")
        atexit.register(shutil.rmtree, draft.parent, ignore_errors=True)
    path = _whole_file(version) or _write(draft, schema, build())
    with suppress(OSError):
        _prune(version)
    return datasets.Dataset.from_file(str(path))


def _key(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


def _whole_file(version: Path) -> Path | None:
    for path in version.glob("*.arrow"):
        with suppress(OSError):
            if path.stem == file_digest(path):
                return path
    return None


def _write(draft: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Path:
    try:
        with open(draft, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
            for batch in _joined(batches):
                writer.write_batch(batch)
        path = draft.with_name(f"{file_digest(draft)}.arrow")
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    return path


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


def _lease(version: Path) -> Path:
    """Mark a version as in use, until this process ends or opens another of that corpus."""
    version.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(version.parent / ".lock"):
        version.mkdir(exist_ok=True)
        lease = FileLock(version / f"{uuid.uuid4().hex}.lease", thread_local=False)
        lease.acquire()
    if earlier := _leases.get(version.parent):
        earlier.release()
    _leases[version.parent] = lease
    return Path(lease.lock_file)


def _prune(kept: Path) -> None:
    """Delete the other versions that nobody uses, and the drafts of processes that were killed."""
    with FileLock(kept.parent / ".lock"):
        for version in list(filter(Path.is_dir, kept.parent.iterdir())):
            for lease in list(version.glob("*.lease")):
                with suppress(Timeout):
                    with FileLock(lease, blocking=False):
                        lease.with_suffix(".draft").unlink(missing_ok=True)
                    lease.unlink(missing_ok=True)
            if version != kept and not any(version.glob("*.lease")):
                shutil.rmtree(version)
