"""Programs that stand in for listeners. Their ratings are arbitrary."""

import http.client
import json
from pathlib import Path

SYSTEMS = ("walrus", "quagga")
SAMPLE = Path(__file__).with_name("synthetic-v1.jsonl")
SECTIONS = "X:1\nT:Secret\nM:2/4\nL:1/4\nQ:1/4=50\nK:C\nG|:CD|EF|1 GA:|2 Bc||CD|EF||CD|EG|]\n"


def code(number):
    return f"{number:032x}"


def rate(study, number, most=10**6):
    """Answer until the end, and return what was heard as it was stored."""
    before = len(study.answers)
    for _ in range(most):
        if not (trial := study.next(code(number))["trial"]):
            break
        study.answer(code(number), trial, {question.name: 3 for question in study.design.asked}, 1)
    return list(study.answers)[before:]


def request(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
    content = json.dumps(body) if isinstance(body, dict) else body
    try:
        connection.request("GET" if body is None else "POST", path, content, headers)
        response = connection.getresponse()
        return response.status, dict(response.getheaders()), response.read()
    finally:
        connection.close()


def next_answer(port, number):
    trial = json.loads(request(port, "/next", {"code": code(number)})[2])["trial"]
    return trial and {"code": code(number), "trial": trial, "ratings": {"quality": 3}, "heard_seconds": 1}
