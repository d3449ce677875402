import re
import shutil
from pathlib import Path

from ritornello.study import StudyServer, read_answers
from tests.study.listening import SAMPLE, rate

PAGE = (Path(__file__).parents[2] / "docs/studies.md").read_text(encoding="utf-8")


def test_the_code_runs(folders, monkeypatch, capsys):
    for folder, name in zip(folders, ("duration", "note-off"), strict=True):
        shutil.move(folder, name)
    monkeypatch.setattr(StudyServer, "serve_forever", lambda server: rate(server.study, 1))
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})
    assert re.search("^richness +jazz +duration +note-off", capsys.readouterr().out, re.MULTILINE)


def test_every_field_of_an_answer_is_documented():
    assert all(f"`{name}`" in PAGE for name in vars(next(iter(read_answers(SAMPLE)))))
