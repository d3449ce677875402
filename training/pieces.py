"""Files and rows to a table of tokenized pieces, in parallel."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from tqdm.auto import tqdm

from ritornello.evaluation.threads import thread_count
from ritornello.notation import NotationError, Performance, Report, Tune, parse_abc, read_content
from ritornello.notation.corpus import read_file
from ritornello.notation.loading import EXTENSIONS, Music, to_performance
from ritornello.notation.performance import NOTE
from ritornello.tokenization import AbcTokenizer, MidiTokenizer, midi_codec
from ritornello.tokenization.base import MusicTokenizer
from ritornello.training.dataset_rows import Item
from ritornello.training.families import sketch
from ritornello.training.sources import Source

SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "split": pa.string(),
        "ids": pa.large_list(pa.int16()),
        "length": pa.int64(),
        "notes": pa.int64(),
        "written_out_ids": pa.large_list(pa.int16()),
        "written_out_length": pa.int64(),
        "music": pa.large_binary(),
        "digest": pa.string(),
        "sketch": pa.large_list(pa.int64()),
        "problem": pa.list_(pa.string()),
    }
)
"""A row is a piece or, with a `problem` (cause, detail and place), something that was left out."""
_CHUNK_BYTES = 250_000
_MOST_WORKERS = 16

Row = dict[str, Any]


def music_of(stored: bytes, tunes: bool) -> Music:
    """The piece in a row's `music`: a tune's ABC, or a performance's notes with their times unrounded."""
    return parse_abc(stored.decode())[0] if tunes else Performance(np.frombuffer(stored, NOTE))


def performance_ids(performance: Performance, tokenizer: MidiTokenizer) -> np.ndarray:
    """What `tokenizer.encode` gives, without the cost of a list."""
    start = np.array([] if tokenizer.bos_token_id is None else [tokenizer.bos_token_id], np.int64)
    return np.concatenate(
        (start, midi_codec.encode(performance, tokenizer.notation), [tokenizer.eos_token_id])
    )


def tokenize(source: Source, tokenizer: MusicTokenizer) -> Iterator[pa.RecordBatch]:
    """The rows of a source, in order. Only a few chunks are in memory at a time."""
    report, reader = Report(), _Reader(tokenizer)
    chunks = _chunks(source.items(report))
    first = list(islice(chunks, 3))
    workers = min(thread_count(None), _MOST_WORKERS) if len(first) == 3 else 0
    # Unlike a process pool, a loader reads only a little ahead, and its workers end if this process is killed.
    loader = torch.utils.data.DataLoader(
        reader, None, sampler=chain(first, chunks), num_workers=workers, generator=torch.Generator()
    )
    with tqdm(desc="Reading", unit=" pieces", delay=1) as progress:
        for batch in loader:
            progress.update(len(batch))
            yield batch
    yield pa.RecordBatch.from_pylist([_problem_row(one, one.source) for one in report.problems], SCHEMA)


def _chunks(items: Iterable[Item]) -> Iterator[list[Item]]:
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        with suppress(OSError):  # reading the file will report it
            size += item.content.stat().st_size if isinstance(item.content, Path) else len(item.content)
        if size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class _Reader(torch.utils.data.Dataset):
    def __init__(self, tokenizer: MusicTokenizer) -> None:
        self.tokenizer, self.tunes = tokenizer, isinstance(tokenizer, AbcTokenizer)

    def __getitem__(self, chunk: list[Item]) -> pa.RecordBatch:
        rows = []
        for item in chunk:
            report = Report()
            for piece in self._read(item, report):
                try:
                    rows.append(self._row(piece) | {"source": _storable(item.name), "split": item.split})
                except NotationError as error:
                    report.problems.append(error)
            rows += [_problem_row(problem, item.name) for problem in report.problems]
        return pa.RecordBatch.from_pylist(rows, SCHEMA)

    def _read(self, item: Item, report: Report) -> Sequence[Music]:
        content, extension = item.content, Path(item.name).suffix.lower()
        if isinstance(content, Path):
            return read_file(content, report, tunes=self.tunes)
        if extension in EXTENSIONS and isinstance(content, bytes):  # read as that file would be
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "piece" + extension)).write_bytes(content)
                return read_file(path, report, tunes=self.tunes)
        try:
            if isinstance(content, str):
                return parse_abc(content, on_error=report.problems.append)
            return read_content(content, tunes=self.tunes, on_error=report.problems.append)
        except NotationError as error:
            report.problems.append(error)
            return []

    def _row(self, piece: Music) -> Row:
        music = piece if self.tunes else to_performance(piece)
        if isinstance(music, Tune):
            notes = sum(len(event.pitches) for bar in music.bars for event in bar.events)
            stored = music.abc.encode("utf-8", "replace")
        else:
            notes, stored = len(music), music.notes.tobytes()
        if not notes:
            raise NotationError("no notes")
        ids = written_out = self._ids(music)
        if isinstance(music, Tune):
            with suppress(NotationError):  # written out, it has more sections or bars than the codes can say
                written_out = self._ids(music.written_out())
        return {
            "ids": ids,
            "length": len(ids),
            "notes": notes,
            "written_out_ids": None if np.array_equal(ids, written_out) else written_out,
            "written_out_length": len(written_out),
            "music": stored,
            "digest": hashlib.sha256(stored).hexdigest()[:16],
            "sketch": sketch(piece),
        }

    def _ids(self, music: Music) -> np.ndarray:
        if isinstance(music, Performance):
            return performance_ids(music, self.tokenizer).astype(np.int16)
        return np.array(self.tokenizer.encode(music, verbose=False), np.int16)


def _problem_row(error: NotationError, source: str) -> Row:
    return {
        "source": _storable(source),
        "problem": list(map(_storable, (error.cause, error.detail, error.place))),
    }


def _storable(text: str) -> str:
    """Arrow holds only UTF-8, which a file's name need not be."""
    return text.encode("utf-8", "backslashreplace").decode()
