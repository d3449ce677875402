from pathlib import Path

import pytest

from ritornello.study import Design, read_answers
from tests.study.listening import SECTIONS, SYSTEMS

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)


def fill_in(page, values):
    send = page.get_by_role("button", name="Save and go on")
    for question, value in zip(page.locator("fieldset").all(), values, strict=True):
        question.get_by_role("radio").nth(value - 1).check()
    for audio in page.locator("audio").all():
        expect(send).to_be_disabled()
        audio.evaluate("audio => new Promise(done => { audio.onended = done; audio.play() })")
    send.click()


def test_a_listener_goes_through_a_restart_and_on_in_another_browser(browser, start, serve):
    server = serve(start(design=Design("thesis"), per_listener=2))
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.goto(server.url)
    expect(page.get_by_text("Piece 1 of 2")).to_be_visible()
    assert not [name for name in (*SYSTEMS, "song", "jazz") if name in page.content()]
    serve()
    fill_in(page, [1, 2, 4, 5])
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    serve(start(design=Design("thesis"), per_listener=2), port=server.server_address[1])
    expect(page.get_by_text("Piece 2 of 2")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Piece 2 of 2")).to_be_visible()

    other = browser.new_page()
    other.goto(page.locator("#link").input_value())
    expect(other.get_by_text("Piece 2 of 2")).to_be_visible()
    assert other.url == server.url
    fill_in(other, [3, 3, 3, 3])
    expect(other.get_by_text("Thank you")).to_be_visible()
    first, second = read_answers("answers.jsonl")
    assert first.ratings == {"quality": 1, "impression": 2, "structure": 4, "richness": 5}
    assert first.listener == second.listener
    assert first.heard_seconds == pytest.approx(1.25, abs=0.3)

    other.on("dialog", lambda dialog: dialog.accept())
    other.get_by_text("You are listener").click()
    other.get_by_role("button", name="Start as another listener").click()
    expect(other.get_by_text("Piece 1 of 2")).to_be_visible()
    assert not problems


def test_a_pair_has_two_players_and_both_must_be_heard(browser, start, serve):
    Path("tune.abc").write_text(SECTIONS)
    page = browser.new_page()
    page.goto(serve(start(["tune.abc"], Design("similarity", tempo=400))).url)
    expect(page.get_by_text("Pair 1 of 3")).to_be_visible()
    expect(page.locator("audio")).to_have_count(2)
    fill_in(page, [4])
    expect(page.get_by_text("Pair 2 of 3")).to_be_visible()
    [answer] = read_answers("answers.jsonl")
    assert (answer.ratings, len(answer.sections)) == ({"similarity": 4}, 2)
