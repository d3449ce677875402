import json
import re
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

import pytest

from ritornello.study import StudyServer, read_answers
from tests.study.listening import SYSTEMS, code, next_answer, request


@pytest.fixture
def port(start, serve):
    server = serve(start(), names=["https://study.test/listen"])
    assert server.server_address[0] == "127.0.0.1"
    return server.server_address[1]


def test_nothing_that_a_listener_gets_tells_the_system(port):
    replies = [request(port, path) for path in ("/", "/study.js", "/study.css")]
    sounds = []
    while answer := next_answer(port, 1):
        sounds.append(request(port, "/sound", {"trial": answer["trial"]}))
        replies.append(request(port, "/answer", answer))
    assert {status for status, _, _ in replies + sounds} == {200}
    stored = read_answers("answers.jsonl")
    secrets = [*SYSTEMS, "jazz", "song", ".mid", stored.salt, *(answer.piece for answer in stored)]
    assert not [secret for secret in secrets if secret in str(replies) + str([sound[1] for sound in sounds])]
    assert len({json.dumps(headers | {"Date": ""}) for _, headers, _ in sounds}) == 1
    assert len({content for _, _, content in sounds}) == 12
    for _, _, content in sounds:  # a format and samples, and no room for any tag
        assert content[:40] == sounds[0][2][:40] and content[36:40] == b"data"
        assert struct.unpack_from("<I", content, 40) == (len(content) - 44,)


def test_simultaneous_and_resent_answers_count_once_each(port):
    def listen(number):
        while answer := next_answer(port, number % 6):  # two tabs a listener
            assert [request(port, "/answer", answer)[0] for _ in range(2)] == [200, 200]

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(listen, range(12)))
    assert len(Path("answers.jsonl").read_text().splitlines()) - 1 == len(read_answers("answers.jsonl")) == 72


def test_bad_requests_are_refused_and_store_nothing(port):
    good = next_answer(port, 1)
    for status, body, headers in [
        (403, good, {"Origin": "http://other.test"}),
        (403, good, {"Origin": "null"}),
        (403, good, {"Origin": f"http://127.0.0.1:{port + 1}"}),
        (403, good, {"Sec_Fetch_Site": "cross-site"}),
        (403, good, {"Host": "other.test", "Origin": "http://other.test"}),
        (415, good, {"Content_Type": "text/plain"}),
        (413, b"", {"Content_Length": "4097"}),
        (411, b"", {"Content_Length": "-1"}),
        (410, good | {"trial": "0" * 32}, {}),
        (410, good | {"trial": []}, {}),
        (400, b"[" * 4000, {}),
        (400, b"[]", {}),
        (400, good | {"code": "me"}, {}),
        (400, good | {"heard_seconds": float("nan")}, {}),
        *((400, good | {"ratings": {"quality": value}}, {}) for value in (0, 6, 2.0, True, "3", None)),
        *((400, good | {"ratings": ratings}, {}) for ratings in ({}, [], {"quality": 1, "other": 1})),
    ]:
        assert request(port, "/answer", body, **headers)[0] == status, (body, headers)
    assert request(port, "/sound", {"trial": good["trial"], "clip": 1})[0] == 400
    assert request(port, "/", Host="other.test")[0] == 403
    assert {
        request(port, path)[0] for path in ("/answers.jsonl", "/../server.py", "/walrus/pop/song0.mid")
    } == {404}
    assert len(read_answers("answers.jsonl")) == 0
    for headers in (
        {"Origin": f"http://127.0.0.1:{port}"},
        {"Origin": "https://study.test"},
        {"Host": "study.test"},
    ):
        assert request(port, "/answer", good, **headers)[0] == 200


def test_an_answer_that_cannot_be_stored_is_not_accepted(port):
    answer = next_answer(port, 1)
    Path("answers.jsonl").rename("away")
    with pytest.warns(UserWarning, match="answers.jsonl"):
        assert request(port, "/answer", answer)[0] == 503
    Path("away").rename("answers.jsonl")
    assert request(port, "/answer", answer)[0] == 200
    assert len(read_answers("answers.jsonl")) == 1


def test_a_port_in_use_is_named(port):
    with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1, port {port}"):
        StudyServer(None, port=port)


@contextmanager
def command(folders):
    program = (
        "import signal; signal.signal(2, signal.default_int_handler); from ritornello.cli import main; main()"
    )
    arguments = [sys.executable, "-c", program, "study", *folders, "--questions", "quality", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            [port] = next(
                filter(None, (re.findall(r"http://127.0.0.1:(\d+)/", line) for line in process.stdout))
            )
            yield process, int(port)
        finally:
            process.kill()


def test_every_accepted_answer_survives_a_kill(folders):
    accepted = dict.fromkeys(range(8), 0)

    def listen(number):
        try:
            while (answer := next_answer(port, number)) and request(port, "/answer", answer)[0] == 200:
                accepted[number] += 1
                if sum(accepted.values()) >= 30:
                    process.kill()
        except (OSError, HTTPException, json.JSONDecodeError):
            return

    with command(folders) as (process, port), ThreadPoolExecutor(8) as pool:
        list(pool.map(listen, accepted))
    with command(folders) as (process, port):
        done = [json.loads(request(port, "/next", {"code": code(number)})[2])["done"] for number in accepted]
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith(f"Answers in answers.jsonl: {sum(done)}\n")
        assert process.returncode == 0
    assert 30 <= sum(done) < 96
    assert all(0 <= stored - sent <= 1 for stored, sent in zip(done, accepted.values(), strict=True))
