"""What the pipeline returns: a dict and a list, which a notebook shows as scores or rolls with players."""

from html import escape
from typing import Any

_MOST_SHOWN = 8


class Result(dict[str, Any]):
    """`music`, `token_ids` and `finish_reason`."""

    def _repr_html_(self) -> str | None:
        shown = None if self.get("music") is None else self["music"]._repr_html_()
        reason = escape(str(self.get("finish_reason")))
        return shown and shown + (f"<p>finish_reason: {reason}</p>" if reason != "stop" else "")


class Results(list[Result]):
    """Those of one input."""

    def _repr_html_(self) -> str | None:
        shown = [Result._repr_html_(result) for result in self[:_MOST_SHOWN]]
        if not any(shown):
            return None
        more = [f"<p>And {len(self) - _MOST_SHOWN:,} more.</p>"] * (len(self) > _MOST_SHOWN)
        return "".join([*(one or "<p>Nothing to show.</p>" for one in shown), *more])
