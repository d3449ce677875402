import pytest

from tests.loopback_hub import loopback_hub


@pytest.fixture(autouse=True)
def hub(tmp_path_factory, tmp_path, monkeypatch):
    """Every test here talks to a loopback Hub and to no other, and works in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    with loopback_hub(tmp_path_factory.mktemp("home")) as hub:
        yield hub
