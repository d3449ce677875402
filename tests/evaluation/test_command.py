import base64
import csv
import json
import re

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from scipy.stats import mannwhitneyu
from typer.testing import CliRunner

from ritornello.cli import app
from ritornello.evaluation import compare, format_comparison, pitch_class_entropy
from tests.evaluation.examples import in_form

ODD = r"<b>a|$x^$ &amp; *50%* [l](u) _{#~}`\q"


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, letters in (("repeats", "ABAB"), (ODD, "ABCD")):
        (tmp_path / name).mkdir()
        for seed in range(4):
            in_form(letters, seed).save(tmp_path / name / f"{seed}<i>.mid")
    (tmp_path / "repeats" / "broken.mid").write_text("?")
    return ["repeats", ODD]


def run(*arguments):
    return CliRunner().invoke(app, ["evaluate", *arguments], catch_exceptions=False)


def test_json_has_values_and_tests(folders):
    result = json.loads(run(*folders, "--format", "json").stdout)
    one, other = (
        [v for v in group["structureness"]["long_values"] if v is not None] for group in result["groups"]
    )
    [test] = [test for test in result["tests"] if test["measure"] == "long"]
    assert (test["a"], test["b"], test["u"]) == (*folders, 16)
    assert test["p"] == mannwhitneyu(one, other).pvalue < 0.05


def test_text_shows_intervals_the_sample_and_what_was_left_out(folders):
    result = run(*folders, "--sample", "3", "--seed", "7", "--progress")
    assert re.search(r"^PCE( +\d\.\d{3} \[\d\.\d{3}, \d\.\d{3}\] n=4){2}$", result.stdout, re.MULTILINE)
    assert re.search(r"^SI long .* n=3$", result.stdout, re.MULTILINE)
    assert "at most 3 a folder (seed 7)" in result.stdout
    assert re.search(
        r"^repeats +1 +not a MIDI file.*left out +repeats/broken.mid", result.stdout, re.MULTILINE
    )
    assert "structureness" in result.stderr
    assert not run(*folders).stderr


def test_csv_has_a_row_for_each_value(folders, tmp_path):
    run(*folders, "-m", "pitch_class_entropy", "-o", "values.csv")
    rows = list(csv.DictReader((tmp_path / "values.csv").read_text().splitlines()))
    assert [row["folder"] for row in rows] == [folders[0]] * 5 + [folders[1]] * 4
    assert [float(row["value"]) for row in rows[:4]] == [
        pitch_class_entropy(row["piece"]) for row in rows[:4]
    ]
    assert (rows[4]["piece"], rows[4]["value"]) == ("repeats/broken.mid", "")


def test_names_stay_text_in_markdown_and_latex(folders):
    comparison = compare(folders, ["pitch_class_entropy"])
    page = MarkdownIt().enable(["table", "strikethrough"]).render(format_comparison(comparison, "markdown"))
    assert [cell.text for cell in BeautifulSoup(page, "html.parser").table("th")] == ["Measure", *folders]
    latex = format_comparison(comparison, "latex")
    assert (
        r"\textless{}b\textgreater{}a\textbar{}\$x\textasciicircum{}\$ \&amp; {*}50\%{*} {[}l{]}(u)" in latex
    )
    assert r"\_\{\#\textasciitilde{}\}`\textbackslash{}q \\" in latex
    assert not re.search(r"(?<!\\)%", latex)


def test_report_is_one_page_with_its_pictures_inside(folders, tmp_path):
    run(*folders, "--report", "report.html", "--examples", "1")
    page = BeautifulSoup((tmp_path / "report.html").read_text(), "html.parser")
    assert [heading.text for heading in page("h2")] == folders
    assert not page(["b", "i", "script", "link", "a"])
    pictures = [
        base64.b64decode(image["src"].removeprefix("data:image/png;base64,")) for image in page("img")
    ]
    assert [picture[:4] for picture in pictures] == [b"\x89PNG"] * 3


def test_form_and_novelty(tmp_path):
    book = tmp_path / "book.abc"
    book.write_text("X:1\nM:2/4\nL:1/4\nK:C\nCD|EF||\n\nX:2\nK:C\n>C|\n")
    run(str(book), "--form", "A2", "--corpus", str(book), "-m", "novelty", "-o", str(tmp_path / "out.json"))
    [group] = json.loads((tmp_path / "out.json").read_text())["groups"]
    assert group["form_accuracy"]["bar_number_values"] == [1, 0]
    assert group["novelty"]["novelty_values"] == [0, None]
    text = run(str(book), "--form", "A2", "--corpus", str(book)).stdout
    assert "scored 0 for form" in text
    assert "the corpus" in text
    assert "Similarity" not in text


def test_no_file_is_replaced_unasked(folders, tmp_path):
    (tmp_path / "old.md").write_text("mine")
    for flag in ("--output", "--report"):
        with pytest.raises(FileExistsError):
            run("repeats", flag, "old.md")
    assert (tmp_path / "old.md").read_text() == "mine"
    run("repeats", "-o", "old.md", "--force")
    assert "| PCE |" in (tmp_path / "old.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "no such file or folder"),
        (["repeats", "-m", "beauty"], "no metric is named"),
        (["repeats", "-m", "novelty"], "needs a corpus"),
        (["repeats", "--form", "?"], "a form is"),
        (["repeats", "-m", "pitch_class_entropy", "--sample", "2"], "structureness only"),
        (["repeats", "-o", "x", "--report", "x"], "the same file"),
        (["repeats", "repeats/broken.mid"], "nothing in repeats/broken.mid could be measured"),
    ],
)
def test_mistakes_are_named(folders, arguments, message):
    with pytest.raises((ValueError, OSError), match=message):
        run(*arguments)
