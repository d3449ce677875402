"""The file of answers: JSON Lines, a header and then one answer a line. `docs/studies.md` defines it."""

import json
import os
import secrets
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ritornello.evaluation.ratings import Rating
from ritornello.notation.form_request import ANY_LEVEL
from ritornello.study.design import SCALE, Design

FORMAT, VERSION = "ritornello-study", 1
MOST_BYTES = 256 * 2**20

_OPENING = json.dumps({"format": FORMAT}).encode()[:-1]


@dataclass(frozen=True)
class Answer:
    """One listener's ratings of one piece or pair. It says all that a report needs, without the music."""

    listener: str
    time: str
    system: str
    corpus: str
    file: str
    piece: str
    ratings: dict[str, int]
    heard_seconds: float
    sections: list[int] | None = None
    level: int | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        """That of the stimulus."""
        return self.system, self.corpus, self.piece

    def check(self, design: Design) -> "Answer":
        """Refuse what no listener in this design could have answered."""
        names = [question.name for question in design.asked]
        if not all(isinstance(text, str) for text in (self.listener, self.time, self.file, *self.key)):
            raise ValueError("listener, time, system, corpus, file and piece are text")
        if not isinstance(self.ratings, dict) or self.ratings.keys() != set(names):
            raise ValueError(f"an answer rates {', '.join(names)}")
        if not all(type(value) is int and value in SCALE for value in self.ratings.values()):
            raise ValueError(f"a rating is a whole number from {SCALE[0]} to {SCALE[-1]}")
        if type(self.heard_seconds) not in (int, float) or not 0 <= self.heard_seconds < 1e6:
            raise ValueError("heard_seconds is a number of seconds")
        if not (
            type(self.level) is int and self.level in ANY_LEVEL if design.of_pairs else self.level is None
        ):
            raise ValueError("a pair of sections has a level from 0 to 10, and a whole piece has none")
        return self


@dataclass
class Answers:
    """The answers to one design, in the order in which they came. Of repeated ones, only the first is here."""

    design: Design
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    _given: dict[tuple[str, ...], Answer] = field(default_factory=dict)

    def add(self, answer: Answer) -> None:
        self._given.setdefault((answer.listener, *answer.key), answer)

    def ratings(self) -> list[Rating]:
        """For `ritornello.evaluation.summarize_ratings`."""
        return [
            Rating(one.listener, name, one.ratings[name], one.system, one.corpus, one.level)
            for one in self
            for name, *_ in self.design.asked
        ]

    def rows(self) -> list[dict[str, Any]]:
        """One flat row an answer, for a table."""
        rows = [asdict(answer) for answer in self]
        for row in rows:
            row["sections"] = " ".join(map(str, row["sections"] or ()))
            row |= row.pop("ratings")
        return rows

    def __iter__(self) -> Iterator[Answer]:
        return iter(self._given.values())

    def __len__(self) -> int:
        return len(self._given)


def read_answers(*paths: str | os.PathLike[str]) -> Answers:
    """The answers in one or more files of one design. A study may be writing to them meanwhile."""
    answers = None
    for path in map(Path, paths):
        whole, torn = _split(path)
        answers = _parse(path, whole, answers)
        if torn:
            warnings.warn(f"the last line of {path} is unfinished, and is not counted", stacklevel=2)
    if answers is None:
        raise ValueError(f"there is no study in {', '.join(map(str, paths)) or 'no file'}")
    return answers


class AnswerFile:
    """Appends to a file, which it starts if there is none. One process at a time can hold a file."""

    def __init__(self, path: str | os.PathLike[str], design: Design) -> None:
        self.path = Path(path)
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {self.path.parent}")
        self._lock = FileLock(f"{self.path.resolve()}.lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise ValueError(f"another study is writing to {self.path}") from None
        try:
            self.answers = self._open(design)
        except BaseException:
            self.close()
            raise

    def _open(self, design: Design) -> Answers:
        self.path.open("ab").close()
        whole, torn = _split(self.path)
        answers = _parse(self.path, whole, None)
        if answers is not None and len(answers):
            _check_same(answers.design, design, str(self.path))
        if torn:
            # No listener was told that this was saved, so it will come again.
            with open(aside := f"{self.path}.torn", "ab") as file:
                file.write(torn + b"\n")
            os.truncate(self.path, len(whole))
            warnings.warn(f"the last line of {self.path} was unfinished; it is now in {aside}", stacklevel=2)
        if answers is None or answers.design != design:  # until the first answer, a design may change
            os.truncate(self.path, 0)
            answers = Answers(design)
            wording = [question._asdict() for question in design.asked]
            header = {"design": asdict(design), "wording": wording, "salt": answers.salt}
            self._append({"format": FORMAT, "version": VERSION} | header)
        return answers

    def add(self, answer: Answer) -> None:
        """When this returns, the answer is on the disk. When it raises, the file is as it was."""
        self._append(asdict(answer.check(self.answers.design)))
        self.answers.add(answer)

    def _append(self, record: dict[str, Any]) -> None:
        line = json.dumps(record, allow_nan=False).encode() + b"\n"
        # Opened anew each time, so that nothing goes to a file that an editor has since replaced.
        with open(self.path, "r+b", buffering=0) as file:
            file.seek(max((size := file.seek(0, os.SEEK_END)) - 1, 0))
            if file.read() not in (b"", b"\n"):
                line = b"\n" + line
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise

    def close(self) -> None:
        self._lock.release()


def _split(path: Path) -> tuple[bytes, bytes]:
    """A file's whole lines, and what a crash left of a last one."""
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over the limit of {MOST_BYTES:,} bytes")
    content = path.read_bytes()
    start = max(map(content.rfind, b"\r\n")) + 1
    whole, last = content[:start], content[start:]
    if last.strip() and (whole.strip() or _OPENING.startswith(last[: len(_OPENING)])):
        try:
            json.loads(last)
        except (ValueError, RecursionError):
            return whole, last
    return content, b""


def _parse(path: Path, content: bytes, answers: Answers | None) -> Answers | None:
    """Add a file's answers to those so far. A later header, as where files were joined, must agree."""
    has_header = False
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        is_header = isinstance(record, dict) and record.get("format") == FORMAT
        if not has_header and not is_header:
            raise ValueError(f"{path} is not a file of answers: it does not start with a study's header")
        try:
            if not isinstance(record, dict):
                raise ValueError("it is not a JSON object")
            if is_header:
                has_header, found = True, _header(record)
                answers = found if answers is None else answers
                _check_same(answers.design, found.design, "an earlier header")
            elif answers is not None:
                answers.add(Answer(**_known(Answer, record.items())).check(answers.design))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    return answers


def _header(record: dict[str, Any]) -> Answers:
    if record.get("version") != VERSION:
        raise ValueError(f"this Ritornello reads answers of version {VERSION}, not {record.get('version')!r}")
    if not isinstance(record.get("design"), dict) or not isinstance(record.get("salt"), str):
        raise ValueError("a header has a design and a salt")
    return Answers(Design(**_known(Design, record["design"].items())), record["salt"])


def _known(kind: type, items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Other keys are the researcher's own notes."""
    names = {one.name for one in fields(kind)}
    return {key: value for key, value in items if key in names}


def _check_same(stored: Design, design: Design, where: str) -> None:
    for name, value in asdict(stored).items():
        if (other := getattr(design, name)) != value:
            raise ValueError(
                f"{where} is of a study with {name}={value}, not {other}; their answers cannot be pooled"
            )
