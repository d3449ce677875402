"""The notebooks at their tiny size, in one real kernel that can reach only a loopback Hub."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from ritornello.notation import read_midi
from tests.loopback_hub import loopback_hub

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """The kernel, its Hub and its working folder."""
    folder = tmp_path_factory.mktemp("my notebooks")
    with loopback_hub(tmp_path_factory.mktemp("home")) as hub, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RITORNELLO_NOTEBOOK_SIZE", "tiny")
        patch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
        manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
        manager.start_kernel(cwd=folder)
        yield manager, hub, folder
        manager.shutdown_kernel(now=True)


def execute(manager, cells):
    """The outputs of some cells."""
    client = NotebookClient(nbformat.v4.new_notebook(cells=cells), km=manager)
    try:
        return [output for cell in client.execute().cells for output in cell.get("outputs", ())]
    finally:
        client.kc.stop_channels()


def cells_of(name):
    """A notebook's cells, after one that forgets the names of the notebook before."""
    return [new_code_cell("%reset -f"), *nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells]


def shown(outputs, kind):
    return [output.data[kind] for output in outputs if kind in output.get("data", ())]


def players(outputs):
    """What stands beside each player."""
    figures = [one for html in shown(outputs, "text/html") for one in html.split("<audio controls")[1:]]
    assert all(one.startswith(' src="data:audio/mpeg;base64,') for one in figures)
    return [
        "score" if 'class="notehead"' in one else "roll" if 'class="notes"' in one else "" for one in figures
    ]


def test_they_are_stored_without_outputs_and_their_links_lead_somewhere():
    paths = sorted(NOTEBOOKS.glob("*.ipynb"))
    assert len(paths) == 3
    for cell in (cell for path in paths for cell in nbformat.read(path, 4).cells):
        assert not cell.get("outputs") and not cell.get("execution_count")
        for link in cell.source.split("](")[1:] if cell.cell_type == "markdown" else ():
            assert (NOTEBOOKS / link.partition(")")[0]).is_file()


def test_a_first_tune_and_a_continuation(kernel):
    manager, _, folder = kernel
    assert players(execute(manager, cells_of("1-first-tune"))) == ["score"] * 3 + ["roll"] * 2
    assert read_midi(folder / "first-tune.mid").seconds == pytest.approx(12, abs=0.01)


def test_training_publishes_only_to_a_named_repository(kernel):
    manager, hub, folder = kernel
    cells = cells_of("2-train-and-publish")
    assert players(execute(manager, cells)) == ["score"]
    assert not hub.repos
    execute(manager, [new_code_cell('REPOSITORY = "me/reels"'), cells[-1]])
    weights = (folder / "runs/my-tunesformer-tiny/model.safetensors").read_bytes()
    assert hub["me/reels"].private and hub["me/reels"].files["model.safetensors"] == weights


def test_two_notations_are_compared(kernel):
    outputs = execute(kernel[0], cells_of("3-compare-notations"))
    assert players(outputs) == ["roll"] * 2
    assert "Nats a note" in shown(outputs, "text/markdown")[0]
    assert len(shown(outputs, "image/png")) == 1
