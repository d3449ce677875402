import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
if "PYTEST_XDIST_WORKER" in os.environ:  # a core for each worker
    os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference outputs, which is no part of the project."""
    folder = Path(os.environ.get("RITORNELLO_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("needs the corpora and reference outputs: set RITORNELLO_SHARED")
    return folder


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright, to drive a browser")
    path = os.environ.get("RITORNELLO_BROWSER") or shutil.which("chromium")
    if not path:
        pytest.skip("needs a browser: install chromium, or set RITORNELLO_BROWSER to a Chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)
