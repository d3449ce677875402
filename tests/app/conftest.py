import socket

import pytest


@pytest.fixture(scope="module")
def served():
    """The running app. Any attempt of its own to reach another machine is stopped, and fails the tests."""
    from ritornello.app import launch

    outside, look_up, connect = [], socket.getaddrinfo, socket.socket.connect

    def check(host):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost"):
            outside.append(host)
            raise OSError("the app may not leave this machine")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda host, *a, **k: check(host) or look_up(host, *a, **k))
        patch.setattr(socket.socket, "connect", lambda self, to: check(to[0]) or connect(self, to))
        app = launch()
        yield app
        app.close()
    assert not outside
