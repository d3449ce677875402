"""Names and messages that are safe to show."""


def printable(text: str) -> str:
    """Text on one line, with no control characters and none of the stray bytes that a file name can hold."""
    return "".join(character if character.isprintable() else "\ufffd" for character in " ".join(text.split()))
