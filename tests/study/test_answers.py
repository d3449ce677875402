import errno
import os
import warnings
from pathlib import Path

import pytest

from ritornello.evaluation import summarize_ratings
from ritornello.study import Design, Study, read_answers
from ritornello.study.answers import AnswerFile
from tests.study.listening import SAMPLE, code, rate

PAIRS = Design("similarity")


def test_the_stored_sample_of_version_1_still_reads():
    answers = read_answers(SAMPLE)
    assert (answers.design, len(answers)) == (PAIRS, 5)
    summary = summarize_ratings(answers.ratings())
    assert [row["mean"] for row in summary["means"]] == [2, 11 / 3]
    assert summary["tests"][0]["u"] == 1
    assert summary["correlations"][0]["pearson"] == pytest.approx(16 / (40 * 10) ** 0.5)


def test_what_is_written_today_is_the_stored_format(tmp_path):
    file = AnswerFile(tmp_path / "new.jsonl", PAIRS)
    for answer in read_answers(SAMPLE):
        file.add(answer)
    file.close()
    assert file.path.read_bytes().splitlines()[1:] == SAMPLE.read_bytes().splitlines()[1:]


def test_a_file_cut_at_any_byte_keeps_every_whole_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    content, path = b"".join(SAMPLE.read_bytes().splitlines(keepends=True)[:3]), tmp_path / "cut.jsonl"
    answers = list(read_answers(SAMPLE))
    ends = [at for at, byte in enumerate(content) if byte == ord("\n")][1:]
    for size in range(len(content) + 1):
        path.write_bytes(content[:size])
        with warnings.catch_warnings(action="ignore"):
            file = AnswerFile(path, PAIRS)
        file.add(answers[-1])
        file.close()
        with warnings.catch_warnings(action="error"):
            assert list(read_answers(path)) == [*answers[: sum(end <= size for end in ends)], answers[-1]]
    assert content[: ends[1] - 1].splitlines()[-1] in Path(f"{path}.torn").read_bytes()


def test_reading_an_unfinished_line_changes_nothing(tmp_path):
    (path := tmp_path / "cut.jsonl").write_bytes(content := SAMPLE.read_bytes()[:-9] + bytes(40))
    with pytest.warns(UserWarning, match="unfinished"):
        assert len(read_answers(path)) == 4
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.strip(),
        lambda text: text + text,
        lambda text: text.replace(b'"level"', b'"my note": 1, "level"'),
    ],
)
@pytest.mark.filterwarnings("error")
def test_files_as_people_save_and_join_them(tmp_path, resave):
    (path := tmp_path / "saved.jsonl").write_bytes(resave(SAMPLE.read_bytes()))
    assert list(read_answers(path)) == list(read_answers(SAMPLE, path)) == list(read_answers(SAMPLE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "line 1: .* version 1, not 2"),
        ('"similarity": 3', '"similarity": 6', "line 3: a rating is a whole number"),
        ('"similarity": 3}', '"similarity": 3', "line 3: it is not a JSON object"),
        ('"level": 6', '"level": null', "line 4: a pair of sections has a level"),
        ('"system": "made-up-a", ', "", "line 2: .*system"),
        ('"tempo": 120', '"tempo": 90', "tempo=120, not 90"),
        ("ritornello-study", "other", "not a file of answers"),
    ],
)
def test_damage_is_named(tmp_path, old, new, message):
    (path := tmp_path / "damaged.jsonl").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_answers(SAMPLE, path)


@pytest.mark.parametrize("content", [b"my notes", b"my\nnotes", b'{"a": 1}\n', b"\xff\xfe\x00"])
def test_somebody_elses_file_is_left_alone(start, content):
    Path("answers.jsonl").write_bytes(content)
    with pytest.raises(ValueError, match="not a file of answers"):
        start()
    assert Path("answers.jsonl").read_bytes() == content


def test_one_study_at_a_time_holds_a_file(start, folders):
    start()
    with pytest.raises(ValueError, match="another study is writing"):
        Study(folders, "answers.jsonl", Design("quality"))


def test_a_full_disk_leaves_the_file_whole_and_the_answer_can_come_again(start, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    study = start()
    before = Path("answers.jsonl").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        rate(study, 1)
    assert (Path("answers.jsonl").read_bytes(), study.next(code(1))["done"]) == (before, 0)
    assert rate(study, 1) == list(read_answers("answers.jsonl"))
