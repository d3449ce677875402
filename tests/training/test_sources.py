import csv
import io
import os
import tarfile
import zipfile
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from ritornello.notation import parse_abc, read_midi
from ritornello.tokenization import AbcTokenizer, MidiTokenizer
from ritornello.training import archives
from ritornello.training.corpus import load_corpus
from tests.music import random_abc, random_performance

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
    (tmp_path / "splits.csv").write_text("file,split\n0.mid,extra\n")
    with pytest.raises(ValueError, match="'extra'"):
        load_corpus(tmp_path, MidiTokenizer())


@pytest.mark.parametrize("packed", [False, True])
def test_an_untidy_folder_reads_as_a_clean_one_and_what_stays_closed_is_named(packed, tmp_path):
    names = ["Faure\u0301 no 1.MID", "Sub Folder/Two.Midi", "a.mid", "A.mid"]
    table = "My corpus;\n;\nFILE;Split\n"
    table += "Faur\u00e9 no 1.mid;test\n.\\sub folder\\two.midi;Val\na.mid;train\nA.mid;test\n"
    files = dict(zip(names, SONGS, strict=True)) | {"Splits.CSV": table.encode("cp1252"), "state.json": b"{}"}
    files |= dict.fromkeys(
        ["more.ZIP", "rows.parquet", "__MACOSX/._more.ZIP", "__MACOSX/._a.mid", "Thumbs.db"], b"x"
    )
    if packed:  # as macOS does it, with names in UTF-8 that are not flagged so
        data = pack(tmp_path / "a.zip", {name.replace("\u0301", "##"): one for name, one in files.items()})
        data.write_bytes(data.read_bytes().replace(b"Faure##", "Faure\u0301".encode()))
    elif (write(data := tmp_path, files) / "a.mid").samefile(data / "A.mid"):
        pytest.skip("needs a file system that tells upper from lower case")
    corpus = load_corpus(data, MidiTokenizer())
    assert notes(corpus) == {"train": [12], "validation": [11], "test": [13, 10]}
    assert [(Path(one.source).name, one.cause.split()[1]) for one in corpus.report.problems] == [
        ("more.ZIP", "archive"),
        ("rows.parquet", "dataset"),
    ]


def test_copies_across_the_datas_own_split_are_owned_up_to(tmp_path):
    write(
        tmp_path, {"0.mid": SONGS[0], "1.mid": SONGS[1], "splits.csv": b"file,split\n0.mid,train\n1.mid,val"}
    )
    assert "also in training" not in load_corpus(tmp_path, MidiTokenizer()).method
    write(tmp_path, {"1.mid": SONGS[0]})
    assert "1 are also in training" in load_corpus(tmp_path, MidiTokenizer()).method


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


def test_a_large_table_that_is_no_split_does_not_stop_an_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(archives.limits, "MIDI_BYTES", 10_000)
    files = {"0.mid": SONGS[0], "notes.csv": os.urandom(20_000)}
    assert load_corpus(pack(tmp_path / "a.zip", files), MidiTokenizer()).report.read == 1


def test_an_archive_gives_each_format_as_its_folder_does(tmp_path):
    parse_abc(TUNES[1])[0].save(tmp_path / "score.musicxml")
    files = {"a.ABC": TUNES[0].encode("utf-16"), "b.mid": SONGS[0], "c.mid": b"no music", "d.abc": b""}
    files["e.musicxml"] = (tmp_path / "score.musicxml").read_bytes()
    for tokenizer, count in ((AbcTokenizer(), 2), (MidiTokenizer(), 3)):
        packed, loose = (
            load_corpus(data, tokenizer)
            for data in (pack(tmp_path / "a.zip", files), write(tmp_path / "loose", files))
        )
        assert (packed.digest(), packed.report.read) == (loose.digest(), count)
        assert packed.report.causes == loose.report.causes and loose.report.causes.total() == 5 - count


def test_a_column_of_bytes_may_mix_abc_and_midi(tmp_path):
    Dataset.from_dict({"file": [TUNES[0].encode("utf-16"), SONGS[0]]}).save_to_disk(tmp_path)
    assert [load_corpus(tmp_path, one).report.read for one in (AbcTokenizer(), MidiTokenizer())] == [1, 2]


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


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_spreadsheets_column_of_abc(delimiter, encoding, tmp_path):
    texts = [text.replace("Tune", "Bourr\u00e9e") for text in TUNES]
    with open(tmp_path / "tunes.CSV", "w", encoding=encoding, newline="") as file:
        rows = zip(["ABC", *texts], ["Split", "Train", "train", "val", "test"], strict=True)
        csv.writer(file, delimiter=delimiter).writerows(rows)
    corpus = load_corpus(tmp_path / "tunes.CSV", AbcTokenizer(), column="ABC")
    found = [[tune.abc for tune in corpus.music(split)] for split in corpus.splits]
    expected = [parse_abc(text)[0].abc for text in texts]
    assert found == [expected[:2], expected[2:3], expected[3:]]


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
