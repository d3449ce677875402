import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import mido
import pytest

from ritornello.model_names import load_pipeline
from ritornello.notation import parse_abc, read_abc, read_midi
from tests.music import random_performance


@pytest.fixture
def run(ritornello):
    return partial(ritornello, "generate")


def test_tunes_are_printed_or_saved(run, tmp_path, capsys):
    assert run("--form", "A2B2", "--key", "Em", "--seed", "1") == 0
    [printed] = parse_abc(capsys.readouterr().out)
    assert (printed.form.bars, str(printed.key)) == ([2, 2], "Emin")
    assert run("--form", "A2B2", "--key", "Em", "--seed", "1", "-n", "2", "-o", "a.abc", "-o", "a.mid") == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-1.abc", "a-1.mid", "a-2.abc", "a-2.mid"]
    assert read_abc("a-1.abc") == [printed]


def test_many_pieces_are_written_as_they_come_and_the_seed_holds(run, monkeypatch, capsys):
    compose, written = load_pipeline("tunesformer-folk"), []
    sample = compose._forward
    monkeypatch.setattr(
        compose, "_forward", lambda *a, **k: written.append(len(os.listdir())) or sample(*a, **k)
    )
    monkeypatch.setattr(sys.modules["ritornello.cli.generate"], "load_pipeline", lambda name: compose)
    assert run("--form", "A2", "--seed", "1", "-n", "40", "-o", "a.abc", "--progress") == 0
    assert (written, len(os.listdir())) == ([0, 16, 32], 40)
    assert "Wrote a-20.abc\nComposing: 20 of 40\n" in capsys.readouterr().err
    tunes = [read_abc(f"a-{number}.abc")[0] for number in range(1, 41)]
    assert len(set(tunes)) > 32
    assert tunes[:3] == [result["music"] for result in compose(form="A2", seed=1, num_return_sequences=3)]

    assert run("--form", "A2", "--seed", "1", "-n", "18") == 0
    book = capsys.readouterr().out
    assert parse_abc(book) == tunes[:18]
    assert re.findall(r"(?m)^X:(\d+)", book) == [str(number) for number in range(1, 19)]


def test_a_midi_primer_picks_the_music_transformer(run):
    random_performance(0).save("song.mid")
    assert run("song.mid", "--primer-tokens", "20", "--seconds", "8", "--seed", "0", "-o", "more.mid") == 0
    assert 5 < mido.MidiFile("more.mid").length < 8.01


def test_errors_are_one_line_and_lose_nothing(run, tmp_path):
    (tmp_path / "mine.mid").write_text("mine")
    assert run("-o", "mine.mid") == "error: mine.mid exists; pass --force to replace it"
    assert (
        run("--form", "A40", "-o", "mine.mid", "--force")
        == "error: there can be 1 to 32 bars in a section, not 40"
    )
    assert "cannot write this format" in run("-o", "a.pdf")
    assert (tmp_path / "mine.mid").read_text() == "mine"


def test_a_files_name_is_not_taken_for_notes(run):
    Path("Ceg").write_text("X:1\nK:C\nFAc|")
    assert "end its name in .abc" in run("Ceg", "--key", "C", "--meter", "4/4")


def test_a_model_that_is_nowhere_says_where_it_was_sought(run):
    assert "runs/gone is not a folder, nor tunesformer-folk" in run("--model", "runs/gone")


def test_every_format_with_the_accompaniment(run):
    outputs = [f"-oa.{extension}" for extension in ("abc", "mid", "wav", "svg", "html")]
    assert run("--form", "A2", "--seed", "1", "--accompaniment", *outputs) == 0
    [tune] = read_abc("a.abc")
    assert len(read_midi("a.mid")) == len(tune.to_performance(chords=True)) > len(tune.to_performance())
    assert Path("a.wav").read_bytes() == tune.to_wav(chords=True) != tune.to_wav()
    assert "<svg" in Path("a.svg").read_text(encoding="utf-8")
    assert "<audio" in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--accompaniment --no-chords", "allows none"),
        ("--accompaniment --seconds 5 -o a.mid", "is for tunes"),
        ("--seconds 5", "cannot be printed"),
        ("--seconds 5 -o a.abc", "cannot write this format"),
        ("missing.mid -o a.mid", "missing.mid: No such file"),
        ("--model tunesformer-flok", "is not a folder, nor tunesformer-folk or music-transformer-pop"),
        ("--model ./runs/gone", "./runs/gone is not a folder"),
        ("--model .", "it has no config.json"),
        ("--temperature 0", "error: --temperature must be above 0, not 0;"),
        ("--temperature nan", "error: --temperature must be above 0"),
        ("--top-p 90", "error: --top-p must be from 0 to 1, not 90"),
        ("--form aaba", "a form is capital letters"),
        ("-o a.mid -o ./a.mid", "the same file"),
        ("-o missing/a.mid", "there is no folder missing"),
    ],
)
def test_mistakes_are_found_before_a_model_is_loaded(run, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert message in run(*arguments.split())


def test_a_normal_run_says_only_what_it_wrote(tmp_path):
    program = [sys.executable, "-c", "from ritornello.cli import main; main()"]
    environment = {key: value for key, value in os.environ.items() if "PROGRESS_BARS" not in key}
    arguments = ["generate", "--form", "A2", "-o", "a.mid"]
    done = subprocess.run(
        [*program, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "Wrote a.mid\n")
