"""The web app. It needs the `app` extra."""

from ritornello.app.server import launch
from ritornello.app.space import write_space

__all__ = ["launch", "write_space"]
