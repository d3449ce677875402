"""A study over HTTP. The page is the same for all, and no address or header depends on the piece."""

import ipaddress
import json
import socket
import sys
import warnings
from collections.abc import Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from ritornello.study.trials import Study, UnknownTrial

MOST_REQUEST_BYTES = 4096

_PAGES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/study.css": ("study.css", "text/css; charset=utf-8"),
    "/study.js": ("study.js", "text/javascript; charset=utf-8"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class StudyServer(ThreadingTCPServer):
    """Listens at once; `serve_forever` answers, and `shutdown` from another thread ends that.

    Args:
        port: 0 takes any that is free.
        names: Host names by which listeners come, as through a proxy. `localhost` and addresses always work.
    """

    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, study: Study, host: str = "127.0.0.1", port: int = 0, names: Iterable[str] = ()
    ) -> None:
        self.study, name = study, socket.gethostname() if host in ("", "0.0.0.0", "::") else host
        self.names = {
            name.lower(),
            *(urlsplit(one if "//" in one else f"//{one}").hostname for one in names),
        }
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise OSError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self.server_address[1]}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exception(), ConnectionError | TimeoutError):
            warnings.warn(f"a request failed: {error!r}", stacklevel=1)


class _Refusal(Exception):
    """A status, and its reason in words that are the same for every piece."""


class _Handler(BaseHTTPRequestHandler):
    server: StudyServer
    timeout = 60
    server_version, sys_version = "Study", ""

    def do_GET(self) -> None:
        try:
            self._check_host()
            if (path := self.path.partition("?")[0]) not in _PAGES:
                raise _Refusal(HTTPStatus.NOT_FOUND, "there is no such page")
            name, kind = _PAGES[path]
            self._send(HTTPStatus.OK, (files("ritornello.study") / "page" / name).read_bytes(), kind)
        except _Refusal as refusal:
            self._refuse(*refusal.args)

    def do_POST(self) -> None:
        try:
            body = self._body()  # first: a connection that is closed unread can lose its reply
            self._check_host()
            self._check_origin()
            reply = self._reply(_json_object(body))
        except _Refusal as refusal:
            self._refuse(*refusal.args)
        else:
            self._send(HTTPStatus.OK, *reply)

    def _reply(self, request: dict[str, Any]) -> tuple[bytes, str]:
        study = self.server.study
        code, trial, ratings, heard = (
            request.get(key, "") for key in ("code", "trial", "ratings", "heard_seconds")
        )
        try:
            if self.path == "/sound":
                return study.sound(trial, request.get("clip", 0)), "audio/wav"
            if self.path == "/answer":
                study.answer(code, trial, ratings, heard)
            elif self.path != "/next":
                raise _Refusal(HTTPStatus.NOT_FOUND, "there is no such page")
            return json.dumps(study.next(code)).encode(), "application/json"
        except UnknownTrial as error:
            raise _Refusal(HTTPStatus.GONE, str(error)) from None
        except ValueError as error:
            raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
        except OSError as error:
            warnings.warn(f"a listener is waiting for this to be mended: {error}", stacklevel=1)
            raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "the study cannot do this at the moment") from None

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise _Refusal(HTTPStatus.LENGTH_REQUIRED, "a request must state its length")
        if len(length) > 9 or int(length) > MOST_REQUEST_BYTES:
            raise _Refusal(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request has at most {MOST_REQUEST_BYTES} bytes"
            )
        return self.rfile.read(int(length))

    def _check_host(self) -> None:
        """Another site could point a name of its own at this machine, and so pass for the page."""
        try:
            name = urlsplit("//" + self.headers.get("Host", "")).hostname or ""
            if name != "localhost" and name not in self.server.names:
                ipaddress.ip_address(name)
        except ValueError:
            reason = "the study is not served under this name; its owner can add it with --public-name"
            raise _Refusal(HTTPStatus.FORBIDDEN, reason) from None

    def _check_origin(self) -> None:
        origin = self.headers.get("Origin")
        own = {self.headers["Host"], *self.server.names}  # a proxy may have rewritten the host
        is_foreign = origin is not None and origin.partition("://")[2] not in own
        if is_foreign or self.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise _Refusal(HTTPStatus.FORBIDDEN, "only the study's own page may post")
        if self.headers.get_content_type() != "application/json":
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a request is JSON")

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, reason.encode(), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": str(len(content)), **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(content), 2**16):  # the timeout is for each write, and a line may be slow
            self.wfile.write(content[start : start + 2**16])

    def log_message(self, format: str, *args: Any) -> None:
        """Listeners' addresses are kept nowhere."""


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        if isinstance(request := json.loads(body), dict):
            return request
    except (ValueError, RecursionError):
        pass
    raise _Refusal(HTTPStatus.BAD_REQUEST, "a request is a JSON object")
