import csv
import json
import re
import shutil
from pathlib import Path

from tests.study.listening import SAMPLE


def test_the_report_as_tables_json_and_csv(ritornello, capsys):
    shutil.copy(SAMPLE, "answers.jsonl")
    assert ritornello("study", "report") == 0
    assert re.search(r"^\(all\) +5 +0\.800 ", capsys.readouterr().out, re.MULTILINE)
    assert ritornello("study", "report", SAMPLE, "-o", "report.json", "--ratings", "ratings.csv") == 0
    assert [row["mean"] for row in json.loads(Path("report.json").read_text())["means"]] == [2, 11 / 3]
    rows = list(csv.DictReader(Path("ratings.csv").read_text().splitlines()))
    assert [(row["level"], row["similarity"], row["sections"]) for row in rows[:2]] == [
        ("2", "1", "1 2"),
        ("4", "3", "1 2"),
    ]


def test_not_even_force_replaces_the_answers(ritornello):
    shutil.copy(SAMPLE, "answers.jsonl")
    for flag in ("--output", "--ratings"):
        assert "is an input" in ritornello("study", "report", flag, "answers.jsonl", "--force")
    assert Path("answers.jsonl").read_bytes() == SAMPLE.read_bytes()


def test_no_answers_is_an_error(ritornello):
    assert ritornello("study", "report") == "error: answers.jsonl: No such file or directory"
    Path("answers.jsonl").write_text(SAMPLE.read_text().splitlines()[0])
    assert ritornello("study", "report") == "error: there are no answers in answers.jsonl yet"
