"""The pieces that cards are made of. Whatever a user wrote stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from huggingface_hub import CardData

from ritornello.evaluation.markup import Table, format_tables


def one_line(text: object) -> str:
    """Also replaces what UTF-8 cannot hold, such as the bytes of a file name in another encoding."""
    return " ".join(str(text).encode("utf-8", "replace").decode().split())


def plain(text: object) -> str:
    """Text that Markdown shows as it is, even where it opens a paragraph."""
    escaped = re.sub(r"[\\`*_\[\]<>|#&~$]|^[-+=]", r"\\\g<0>", one_line(text))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing if there are no rows."""
    cells = [list(map(one_line, row)) for row in (head, *rows)]
    return format_tables([Table("", cells)], "markdown").strip()


def python(code: str) -> str:
    return f"```python\n{code}\n```"


def left_out_table(causes: Mapping[str, int]) -> str:
    rows = sorted(causes.items(), key=lambda row: -row[1])
    return table(("Left out", "Pieces"), ((cause, f"{count:,}") for cause, count in rows))


def page(metadata: CardData, title: str, opening: str, sections: Mapping[str, Sequence[Any]]) -> str:
    """A whole card. Empty paragraphs are dropped, and so are the sections that have no others."""
    blocks = [f"---\n{metadata.to_yaml(line_break=chr(10))}\n---", f"# {plain(title)}", opening]
    for heading, paragraphs in sections.items():
        if any(paragraphs):
            blocks += [f"## {heading}", *filter(None, paragraphs)]
    return "\n\n".join(blocks) + "\n"
