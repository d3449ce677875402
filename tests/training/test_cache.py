import os
import signal
import sys
from pathlib import Path

import datasets
import pytest

from ritornello import notation
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training import pieces
from ritornello.training.corpus import _reading_code, load_corpus
from tests.training.runs import in_processes
from tests.training.test_sources import SONGS, TUNES, every_row, write


def test_the_cache_is_used_until_a_file_or_the_tokens_change(tmp_path, monkeypatch):
    book = write(tmp_path, {"book.abc": "\n".join([*TUNES, "X:9\nK:Q\nC\n"]).encode()}) / "book.abc"
    first = load_corpus(tmp_path, AbcTokenizer())
    with monkeypatch.context() as patch:
        patch.delattr(pieces, "tokenize")
        again = load_corpus(tmp_path, AbcTokenizer(), seed=7)
    assert every_row(again) == every_row(first) and str(again.report) == str(first.report)
    assert every_row(load_corpus(tmp_path, AbcTokenizer("SP"))) != every_row(first)

    before = book.stat()
    book.write_bytes(book.read_bytes().replace(b"G8", b"A8", 1))
    os.utime(book, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_corpus(tmp_path, AbcTokenizer()).digest() != first.digest()


def test_a_damaged_or_unwritable_cache_is_harmless(data, cache, monkeypatch):
    expected = every_row(load_corpus(data, MidiTokenizer()))
    [path] = cache.rglob("*.arrow")
    content = path.read_bytes()
    for damaged in (content[:1000], content[:9000] + bytes(1000) + content[10_000:]):
        path.write_bytes(damaged)
        assert every_row(load_corpus(data, MidiTokenizer())) == expected
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", path)  # no folder can be made under a file
    assert every_row(load_corpus(data, MidiTokenizer())) == expected


def test_two_processes_fill_the_cache_at_once(data, cache):
    assert in_processes(load_corpus, *[(data, AbcTokenizer())] * 2) == [0, 0]
    assert len(list(cache.rglob("*.arrow"))) == 1 and not any(cache.rglob("*.draft"))


def test_workers_give_what_one_process_does(data, cache, monkeypatch):
    monkeypatch.setattr(pieces, "_CHUNK_BYTES", 1)
    parallel = load_corpus(data, MidiTokenizer())
    expected = [MidiTokenizer().encode(music) for music in parallel.music("train")]
    assert list(parallel.splits["train"]["ids"]) == expected
    monkeypatch.setattr(pieces, "_CHUNK_BYTES", 10**9)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", cache / "other")
    alone = load_corpus(data, MidiTokenizer())
    assert (alone.digest(), str(alone.report)) == (parallel.digest(), str(parallel.report))


def test_a_superseded_cache_goes_but_not_that_of_other_tokens_or_another_corpus(tmp_path, cache, monkeypatch):
    for name, placement in (("a", "SP"), ("b", "GP")):
        load_corpus(write(tmp_path / name, {"book.abc": TUNES[0].encode()}), AbcTokenizer(placement))
    others = set(cache.rglob("*.arrow"))
    for text in TUNES:
        load_corpus(write(tmp_path / "a", {"book.abc": text.encode()}), AbcTokenizer())
        [newest] = set(cache.rglob("*.arrow")) - others
    monkeypatch.delattr(pieces, "_Reader")
    with pytest.raises(NameError):
        load_corpus(write(tmp_path / "a", {"book.abc": TUNES[0].encode()}), AbcTokenizer())
    assert set(cache.rglob("*.arrow")) == others | {newest} and not any(cache.rglob("*.draft"))


def killed_while_tokenizing(data):
    pieces._Reader.__getitem__ = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    load_corpus(data, AbcTokenizer())


def test_a_cache_in_use_stays_and_what_a_killed_process_left_goes(tmp_path, cache):
    load_corpus(write(tmp_path, {"book.abc": TUNES[0].encode()}), AbcTokenizer())
    [in_use] = cache.rglob("*.arrow")
    write(tmp_path, {"book.abc": TUNES[1].encode()})
    assert in_processes(killed_while_tokenizing, (tmp_path,)) == [-signal.SIGKILL]
    assert any(cache.rglob("*.draft"))
    assert in_processes(load_corpus, (tmp_path, AbcTokenizer())) == [0]
    [newer] = set(cache.rglob("*.arrow")) - {in_use}
    assert in_use.exists() and not any(cache.rglob("*.draft"))
    load_corpus(tmp_path, AbcTokenizer())
    assert list(cache.rglob("*.arrow")) == [newer]


def test_the_cache_depends_on_all_code_that_reads_and_on_none_that_draws(tmp_path):
    write(tmp_path, {"a.abc": TUNES[0].encode(), "b.mid": SONGS[0]})
    notation.parse_abc(TUNES[1])[0].save(tmp_path / "c.musicxml")
    ran = set()
    sys.setprofile(lambda frame, *_: ran.add(frame.f_code.co_filename))
    try:
        assert [load_corpus(tmp_path, one).report.read for one in (AbcTokenizer(), MidiTokenizer())] == [2, 3]
    finally:
        sys.setprofile(None)
    folder, stamped = Path(notation.__file__).parent, set(_reading_code())
    assert folder / "scores/reader.py" in (ours := {Path(one) for one in ran if one.startswith(str(folder))})
    assert ours <= stamped and not stamped & set(folder.glob("rendering/*.py"))
