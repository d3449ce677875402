"""What goes wrong with music files."""


class NotationError(ValueError):
    """Music that cannot be read or written.

    `cause` is a fixed phrase, so a corpus can be counted by it; `detail` holds the offending value.
    Each layer that knows the `source` (a file) or the `place` (a line or a byte) fills it in.
    """

    def __init__(self, cause: str, detail: str = "", place: str = "", source: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail if len(detail) <= 120 else detail[:117] + "..."
        self.place = place
        self.source = source

    def at(self, *, place: str = "", source: str = "") -> "NotationError":
        """Fill in whichever of the place and the source is still unknown."""
        self.place = self.place or place
        self.source = self.source or source
        return self

    def __str__(self) -> str:
        where = ", ".join(filter(None, (self.source, self.place)))
        return ": ".join(filter(None, (where, self.cause, self.detail)))


class NotationWarning(UserWarning):
    """One tune of a tunebook could not be read, while others could."""
