"""numba's `njit`, with a disk cache that can only save time.

numba's own cache raises an error if no folder is writable or a file is damaged, and two processes that compile one
function for different types can swap their results. Here each result has its own file, with a checksum.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_DIGEST = 32


class _Files(caching.IndexDataCacheFile):
    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr(key[:2]).encode()).hexdigest()[:16]  # the types and the processor
        return Path(self._index_path).with_suffix(f".{name}.nbc")

    def _digest(self, content: bytes) -> bytes:
        return hashlib.sha256(repr((self._version, self._source_stamp)).encode() + content).digest()

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        return pickle.loads(stored[_DIGEST:]) if stored[:_DIGEST] == self._digest(stored[_DIGEST:]) else None

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(self._path(key)) as file:
            file.write(self._digest(content) + content)


class _Cache(caching.FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = _sources(Path(function.__code__.co_filename).parent)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)


@cache
def _sources(folder: Path) -> str:
    """Compiled code takes in functions and constants from the modules beside its own."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator that takes the options of `numba.njit`."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate
