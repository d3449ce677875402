import io
import os
import tarfile
import zipfile

import datasets
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from ritornello.notation import parse_abc, read_midi
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training import archives, pieces
from ritornello.training.corpus import load_corpus
from tests.music import random_abc, random_performance
from tests.training.runs import in_processes

TUNES = [random_abc(seed) for seed in range(4)]
SONGS = [random_performance(seed, notes=10 + seed).to_midi() for seed in range(4)]


def notes(corpus):
    return {name: list(split["notes"]) for name, split in corpus.splits.items()}


def every_row(corpus):
    return sorted(ids for split in corpus.splits.values() for ids in split["ids"])


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def pack(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content or b"")
                if content is None:
                    member.type, member.linkname = tarfile.SYMTYPE, "0.mid"
                archive.addfile(member, io.BytesIO(content or b""))
    return path


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_splits_csv_is_honoured_and_its_gaps_are_reported(delimiter, encoding, tmp_path):
    write(tmp_path, dict(zip(["é.mid", "a/1.mid", "2.mid", "3.mid"], SONGS, strict=True)))
    table = "File,Split\r\né.mid,test\r\n\r\na\\1.mid, Train\r\n2.mid,validation\r\n9.mid,train\r\n"
    (tmp_path / "splits.csv").write_text(table.replace(",", delimiter), encoding=encoding, newline="")
    corpus = load_corpus(tmp_path, MidiTokenizer())
    assert notes(corpus) == {"test": [10], "train": [11], "validation": [12]}
    assert corpus.report.causes == {"not named in splits.csv": 1, "in splits.csv but not found": 1}
    assert list(corpus.music("test")) == [read_midi(SONGS[0])]
    (tmp_path / "splits.csv").write_text("file,split\n0.mid,dev\n")
    with pytest.raises(ValueError, match="'dev'"):
        load_corpus(tmp_path, MidiTokenizer())


@pytest.mark.parametrize("name", ["corpus.zip", "corpus.tar.gz"])
def test_an_archive_with_maestros_tables(name, tmp_path):
    def table(*splits):
        rows = (f'"Bach, J. S.",{split},2004/{at}.midi\n' for at, split in enumerate(splits))
        return ("canonical_composer,split,midi_filename\n" + "".join(rows)).encode()

    files = {f"maestro/2004/{at}.midi": song for at, song in enumerate(SONGS)}
    files["maestro/maestro-v2.0.0.csv"] = table("train", "train", "validation", "test")
    files["maestro/maestro-v3.0.0.csv"] = table("test", "validation", "train")
    archive = pack(tmp_path / name, files)
    corpus = load_corpus(archive, MidiTokenizer())
    assert notes(corpus) == {"train": [12], "validation": [11], "test": [10]}
    [problem] = corpus.report.problems
    assert str(problem) == f"{archive / 'maestro/2004/3.midi'}: not named in maestro-v3.0.0.csv"
    corpus = load_corpus(archive, MidiTokenizer(), split_table="maestro-v2.0.0.csv")
    assert notes(corpus) == {"train": [10, 11], "validation": [12], "test": [13]}


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_bad_archive_is_refused(name, tmp_path, monkeypatch):
    for member in ("../out.mid", str(tmp_path / "out.mid"), "a\\..\\..\\out.mid"):
        with pytest.raises(ValueError, match="points outside"):
            load_corpus(pack(tmp_path / name, {member: SONGS[0]}), MidiTokenizer())
    assert not (tmp_path / "out.mid").exists()
    whole = pack(tmp_path / name, {"0.mid": SONGS[0], "1.mid": os.urandom(50_000)}).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ValueError, match="cannot be read"):
        load_corpus(tmp_path / name, MidiTokenizer())
    monkeypatch.setattr(archives.limits, "MIDI_BYTES", 10_000)
    with pytest.raises(ValueError, match="times its size"):
        load_corpus(pack(tmp_path / name, {"0.mid": bytes(2_000_000)}), MidiTokenizer())


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    corpus = load_corpus(pack(tmp_path / "a.tgz", {"0.mid": SONGS[0], "1.mid": None}), MidiTokenizer())
    assert (corpus.report.read, corpus.report.causes) == (1, {"a link in an archive": 1})


@pytest.mark.parametrize("form", ["saved", "parquet", "csv", "jsonl", "folder"])
def test_a_column_of_abc(form, tmp_path):
    rows = Dataset.from_dict({"title": list("abcdef"), "abc notation": [*TUNES, None, "K:Q\nC"]})
    path = tmp_path / f"tunes [1].{form}"
    if form == "folder":
        path = tmp_path
        rows.to_parquet(path / "data/train-00000-of-00001.parquet")
    else:
        getattr(rows, {"saved": "save_to_disk", "jsonl": "to_json"}.get(form, f"to_{form}"))(str(path))
    corpus = load_corpus(path, AbcTokenizer(), column="abc notation")
    assert every_row(corpus) == sorted(AbcTokenizer().encode(parse_abc(text)[0]) for text in TUNES)
    assert corpus.report.causes == {"a cell that holds no music": 1, "unknown key": 1}
    with pytest.raises(ValueError, match="one of: title, abc notation"):
        load_corpus(path, AbcTokenizer(), column="abc")


def test_a_datasets_own_splits_and_each_kind_of_midi_cell(tmp_path):
    write(tmp_path, {f"{at}.mid": song for at, song in enumerate(SONGS)})
    expected = {"train": [10, 11], "validation": [12], "test": [13]}
    parts = {"train": SONGS[:2], "valid": SONGS[2:3], "test": SONGS[3:]}
    saved = DatasetDict({name: Dataset.from_dict({"midi": songs}) for name, songs in parts.items()})
    saved.save_to_disk(tmp_path / "bytes")
    assert notes(load_corpus(tmp_path / "bytes", MidiTokenizer())) == expected

    files = Dataset.from_dict(
        {"midi": [{"bytes": song, "path": "a.mid"} for song in SONGS], "split": [0, 0, 1, 2]}
    )
    files.cast_column("split", ClassLabel(names=list(expected))).save_to_disk(tmp_path / "files")
    assert notes(load_corpus(tmp_path / "files", MidiTokenizer())) == expected

    (tmp_path / "list.csv").write_text("midi,split\n0.mid,train\n1.mid,train\n2.mid,val\n3.mid,test\n")
    assert notes(load_corpus(tmp_path / "list.csv", MidiTokenizer())) == expected
    write(tmp_path, {"3.mid": SONGS[0]})
    assert notes(load_corpus(tmp_path / "list.csv", MidiTokenizer()))["test"] == [10]


def test_a_hub_name_that_cannot_be_reached_names_both_readings():
    with pytest.raises(
        FileNotFoundError, match="no such file or folder: nobody/tunes; as a dataset on the Hub"
    ):
        load_corpus("nobody/tunes", AbcTokenizer())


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
    assert len(list((cache / "ritornello").iterdir())) == 1


def test_workers_give_what_one_process_does(data, cache, monkeypatch):
    monkeypatch.setattr(pieces, "_CHUNK_BYTES", 1)
    parallel = load_corpus(data, MidiTokenizer())
    expected = [MidiTokenizer().encode(music) for music in parallel.music("train")]
    assert list(parallel.splits["train"]["ids"]) == expected
    monkeypatch.setattr(pieces, "_CHUNK_BYTES", 10**9)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", cache / "other")
    alone = load_corpus(data, MidiTokenizer())
    assert (alone.digest(), str(alone.report)) == (parallel.digest(), str(parallel.report))
