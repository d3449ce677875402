import threading
from contextlib import ExitStack

import pytest

from ritornello.study import Design, Study, StudyServer
from tests.evaluation.examples import wandering
from tests.study.listening import SYSTEMS


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """Two systems, each with two corpora of three pieces of a second."""
    monkeypatch.chdir(tmp_path)
    for one, system in enumerate(SYSTEMS):
        for two, corpus in enumerate(("pop", "jazz")):
            (tmp_path / system / corpus).mkdir(parents=True)
            for three in range(3):
                wandering([one, two, three], 4).save(f"{system}/{corpus}/song{three}.mid")
    return list(SYSTEMS)


@pytest.fixture
def start(folders):
    """Starts a study, after closing the one before."""
    with ExitStack() as stack:

        def start(given=None, design=None, answers="answers.jsonl", **options):
            stack.close()
            return stack.enter_context(
                Study(given or folders, answers, design or Design("quality"), **options)
            )

        yield start


@pytest.fixture
def serve():
    """Serves a study on loopback, after stopping the server before. With no study, it only stops."""
    with ExitStack() as stack:

        def serve(study=None, **options):
            stack.close()
            if study:
                server = stack.enter_context(StudyServer(study, **options))
                threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
                stack.callback(server.shutdown)
                return server

        yield serve
