import os
import re
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer

from ritornello.cli import app
from ritornello.cli.console import counted, working
from ritornello.cli.outputs import refuse_existing, write_text
from ritornello.cli.running import run
from ritornello.notation import parse_abc

ROOT = typer.main.get_command(app)


def paths(command=ROOT, path=()):
    yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from paths(subcommand, (*path, name))


def parse(line):
    """Raises if a command line has an option or a value that its command does not take."""
    command, arguments = ROOT, shlex.split(line, comments=True)[1:]
    if "--help" in arguments:
        return
    while hasattr(command, "commands"):
        if command.name == "study" and arguments[0] not in command.commands:
            arguments.insert(0, "serve")
        command = command.commands[arguments.pop(0)]
    command.make_context("ritornello", arguments)


@pytest.mark.parametrize("path", list(paths()), ids=" ".join)
def test_every_help_has_examples_that_its_command_takes(ritornello, capsys, path):
    assert ritornello(*path, "--help") == 0
    examples = re.findall(r"^    (ritornello .*)", capsys.readouterr().out, re.MULTILINE)
    assert examples
    for example in examples:
        parse(example)


@pytest.mark.parametrize("page", ["command-line", "studies", "metrics", "experiments", "generating"])
def test_the_docs_commands_are_taken(page):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text(encoding="utf-8")
    lines = re.findall(r"^ritornello .*", text, re.MULTILINE)
    assert lines
    for line in lines:
        parse(line)


def test_no_help_loads_a_heavy_library():
    program = f"""
import sys, ritornello.cli
for path in {list(paths())}:
    ritornello.cli.app([*path, "--help"], standalone_mode=False)
sys.exit(" ".join({{"torch", "transformers", "numba", "numpy", "gradio"}} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(
    "arguments", ["nothing", "generate --nothing", "generate -n 0", "inspect", "study report --format x"]
)
def test_a_mistake_in_the_command_line_is_one_line_and_code_2(ritornello, capsys, arguments):
    assert ritornello(*arguments.split()) == 2
    assert re.fullmatch(r"error: .+ \(see ritornello.* --help\)\n", capsys.readouterr().err)


def test_the_bare_command_and_its_version(ritornello, capsys):
    assert (ritornello(), ritornello("--version")) == (2, 0)
    assert re.fullmatch(r"Usage: .*\nritornello \d+\.\d+\S*\n", capsys.readouterr().out, re.DOTALL)


@pytest.fixture
def exit_of(monkeypatch):
    def exit_of(function):
        monkeypatch.setattr(sys, "argv", ["ritornello"])
        (one := typer.Typer()).command()(function)
        with pytest.raises(SystemExit) as exit:
            run(one)
        return exit.value.code

    return exit_of


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (ValueError("two\nlines \x1b[2J"), "error: two lines \ufffd[2J", ""),
        (PermissionError(13, "Permission denied", "a.mid"), "error: a.mid: Permission denied", ""),
        (KeyError("x"), "error: KeyError: 'x' (RITORNELLO_DEBUG=1 shows where)", ""),
        (KeyboardInterrupt(), 130, "interrupted\n"),
        (typer.Exit(3), 3, ""),
    ],
)
def test_no_failure_shows_a_traceback(exit_of, capsys, error, code, said):
    def fail():
        raise error

    assert (exit_of(fail), capsys.readouterr().err) == (code, said)


def test_debugging_lets_the_error_through(exit_of, monkeypatch):
    monkeypatch.setenv("RITORNELLO_DEBUG", "1")
    with pytest.raises(KeyError):
        exit_of(lambda: {}["x"])


def test_our_warnings_are_one_line_and_others_are_hidden(exit_of, capsys):
    def warn():
        warnings.warn("of some library", stacklevel=1)
        parse_abc("X:1\nK:C\nC|\n\nX:2\nK:C\n>C|\n")

    assert exit_of(warn) == 0
    assert re.fullmatch("warning: a tune was left out: .*\n", capsys.readouterr().err)


@pytest.mark.parametrize("statement", ["typer.echo('x')", "print('x')"])
def test_a_closed_pipe_ends_it_quietly(statement):
    program = f"""
import typer, ritornello.cli
(app := typer.Typer()).command("say")(lambda: {statement})
ritornello.cli.run(app)
"""
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-c", program], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, None, True), (True, False, False), (False, None, False), (False, True, True)],
)
def test_progress_shows_on_a_terminal_or_when_asked(capsys, monkeypatch, terminal, progress, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with working("Reading [/b]", progress):
        print("the result")
    out, err = capsys.readouterr()
    assert (out, "Reading [/b]" in err) == ("the result\n", shown)


def test_a_terminal_shows_how_many_are_done(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for item in counted("Composing", "abc", 3):
        print(item)
    out, err = capsys.readouterr()
    assert (out, "0/3" in err, "3/3" in err) == ("a\nb\nc\n", True, True)


def test_nothing_is_written_through_a_link_or_over_a_newcomer(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere")
    refuse_existing([tmp_path / "new"], False)
    (tmp_path / "new").write_text("mine")
    for name in ("link", "new"):
        with pytest.raises(FileExistsError, match="--force"):
            write_text("theirs", tmp_path / name, False)
    assert (tmp_path / "new").read_text() == "mine"
