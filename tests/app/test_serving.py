import os
import shutil
import subprocess
import sys
import sysconfig

import httpx
import pytest
from huggingface_hub import SpaceCard

import ritornello
from ritornello.app import launch, write_space
from ritornello.app.studio import Studio
from ritornello.cli.app import app as command
from ritornello.notation import Performance, read_abc

TITLE = "<img src=x onerror=alert(1)> ${1+1} {{value}} & $x$"


def test_it_listens_on_loopback_with_no_analytics_and_fetches_no_address(served):
    assert served.server.config.host == "127.0.0.1"
    assert httpx.get(served.local_url + "config").json()["analytics_enabled"] is False
    own_page, api = served.local_url + "config", served.local_url + "gradio_api/"
    assert "fetches no address" in httpx.get(f"{api}file={own_page}").text
    [index] = (index for index, event in served.fns.items() if event.name == "take_opening")
    file = {"path": own_page, "meta": {"_type": "gradio.FileData"}}
    httpx.post(api + "queue/join", json={"data": [file], "fn_index": index, "session_hash": "one"})
    assert "fetches no address" in httpx.get(api + "queue/data?session_hash=one").text
    assert httpx.post(api + "upload", files={"files": ("large.mid", bytes(2**21 + 1))}).status_code == 413


def test_a_port_that_is_taken_is_named(served):
    with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1:{served.server_port}"):
        launch(port=served.server_port)


def test_a_visit_in_a_browser(browser, served, tmp_path):
    page, strays = browser.new_page(), []
    own = (served.local_url, tmp_path.as_uri())
    page.route(
        lambda url: not url.startswith(own), lambda route: strays.append(route.request.url) or route.abort()
    )
    page.on("dialog", lambda dialog: strays.append(dialog.message) or dialog.dismiss())
    page.on("pageerror", strays.append)
    page.set_default_timeout(120_000)

    def seconds_of_sound():
        page.locator("audio:visible").click(position={"x": 20, "y": 20})
        while not (player := page.locator("audio:visible")).evaluate("player => player.currentTime"):
            assert not player.evaluate("player => player.error || player.paused")
            page.wait_for_timeout(50)
        return player.evaluate("player => player.duration")

    def download(label):
        with page.expect_download() as started:
            page.get_by_text(f"\u2193 {label}").filter(visible=True).click()
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        return path

    page.goto(served.local_url)
    page.get_by_label("Form", exact=True).fill("A2A2B2A2")  # typed, with no Enter after it
    page.get_by_label("Title").fill(TITLE)
    page.get_by_text("Chance").filter(visible=True).click()
    page.get_by_label("Seed").filter(visible=True).fill("1")
    page.get_by_role("button", name="Write a tune").click()
    page.get_by_alt_text("Scape plot").wait_for()
    assert page.locator(".ritornello h1").inner_text() == TITLE
    assert page.locator(".reh").all_text_contents() == list("AABA")
    assert seconds_of_sound() == pytest.approx(12.25, abs=0.1)
    [music] = read_abc(download("ABC"))
    assert (music.title, music.form.bars, str(music.key)) == (TITLE, [2] * 4, "D")
    saved_page = download("Page")

    page.get_by_label("Form", exact=True).fill("<b>verse")
    page.get_by_role("button", name="Write a tune").click()
    assert "'<b>verse'" in page.locator(".notice.error").inner_text()
    assert page.locator(".reh").count() == 4

    page.get_by_role("tab", name="Continue at the piano").click()
    page.get_by_label("number input for Seconds to add").fill("5")
    primer = {
        "name": "<i>a&b.mid",
        "mimeType": "audio/midi",
        "buffer": Performance([(0, 60, 2, 80)]).to_midi(),
    }
    upload = page.locator("[role=tabpanel]:visible input[type=file]")
    upload.set_input_files(primer | {"buffer": bytes(2**21 + 1)})
    assert "a&b.mid" in page.get_by_text("exceed the maximum").inner_text() and not page.locator("i").count()
    upload.set_input_files(primer)
    page.locator(".file-preview:visible").wait_for()
    page.get_by_role("button", name="Continue", exact=True).click()
    page.get_by_alt_text("Self-similarity").filter(visible=True).wait_for()
    assert "The first 2 seconds are from" in page.locator(".notice:visible").inner_text()
    assert page.locator(".notes rect").count() > 1 and not page.locator("i").count()
    assert seconds_of_sound() == pytest.approx(7, abs=1.5)

    page.goto(saved_page.as_uri())
    assert page.title() == TITLE and seconds_of_sound() == pytest.approx(12.25, abs=0.1)
    page.emulate_media(media="print")
    assert page.locator("audio").is_hidden() and page.locator(".system").first.is_visible()
    assert not strays


def test_a_space_runs_from_its_own_folder(tmp_path):
    shutil.copytree(ritornello.checkpoint_path("tunesformer-folk"), model := tmp_path / "it's mine")
    (model / "checkpoint-5").mkdir()
    write_space(space := tmp_path / "space", tune_model=str(model))
    assert not (space / "tune-model/checkpoint-5").exists()
    with pytest.raises(FileExistsError, match="not an empty folder"):
        write_space(space)
    shutil.rmtree(model)
    card = SpaceCard.load(space / "README.md").data
    assert (card.sdk, card.app_file) == ("gradio", "app.py")
    needs = (space / "requirements.txt").read_text()
    assert "transformers" in needs and "ritornello" not in needs and "pytest" not in needs
    Studio(str(space / "tune-model"), str(space / "ritornello/checkpoints/music-transformer-pop"))
    for name, module in list(sys.modules.items()):
        if name.startswith("ritornello.") and ".training" not in name and module.__file__:
            path = space.joinpath(*name.split("."))
            assert path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()
    start = """
import runpy, ritornello.app
from unittest.mock import Mock
ritornello.app.launch = launch = Mock()
runpy.run_path("app.py")
print(ritornello.app.__file__, launch.mock_calls[0], launch.mock_calls[1], sep="\\n")
"""
    libraries = {"PYTHONPATH": sysconfig.get_path("purelib")}  # with -S, an editable install is out of sight
    done = subprocess.run(
        [sys.executable, "-S", "-c", start],
        cwd=space,
        env=os.environ | libraries,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        str(space / "ritornello/app/__init__.py"),
        "call('tune-model', 'music-transformer-pop', host='127.0.0.1')",
        "call().block_thread()",
    ]


def test_the_command_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    with pytest.raises(ImportError, match=r'^the app needs the extra "app".*\[app\]"$'):
        command()
