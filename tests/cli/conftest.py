import sys

import pytest

from ritornello.cli import main


@pytest.fixture
def ritornello(tmp_path, monkeypatch):
    """Runs the command in an empty folder. It returns the exit code, or the message of a failure."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ritornello", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code

    monkeypatch.chdir(tmp_path)
    return run
