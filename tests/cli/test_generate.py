import subprocess
import sys

import mido
import pytest

from ritornello.cli import main
from ritornello.notation import parse_abc, read_abc
from tests.music import random_performance


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ritornello", "generate", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code

    monkeypatch.chdir(tmp_path)
    return run


def test_tunes_are_printed_or_saved(run, tmp_path, capsys):
    assert run("--form", "A2B2", "--key", "Em", "--seed", "1") == 0
    [printed] = parse_abc(capsys.readouterr().out)
    assert (printed.form.bars, str(printed.key)) == ([2, 2], "Emin")
    assert run("--form", "A2B2", "--key", "Em", "--seed", "1", "-n", "2", "-o", "a.abc", "-o", "a.mid") == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a-1.abc", "a-1.mid", "a-2.abc", "a-2.mid"]
    assert read_abc("a-1.abc") == [printed]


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


def test_help_loads_no_heavy_library():
    program = "import sys, ritornello.cli; assert not {'torch', 'transformers', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
