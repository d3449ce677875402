import io

import numpy as np
import pytest
from matplotlib import pyplot

from ritornello.evaluation import (
    chromagram,
    plot_piano_roll,
    plot_scape,
    plot_self_similarity,
    self_similarity,
    structureness,
)
from ritornello.notation import Performance
from tests.evaluation.examples import in_form, melody


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_piano_roll_has_a_box_for_each_note():
    boxes = plot_piano_roll(Performance([(5, 60, 1, 80), (6, 72, 2, 30)])).collections[0].get_paths()
    np.testing.assert_allclose(
        [box.get_extents().extents for box in boxes], [[0, 59.55, 1, 60.45], [1, 71.55, 3, 72.45]]
    )


def test_self_similarity_is_drawn_in_seconds():
    matrix = self_similarity(chromagram(in_form("AA")))
    [image] = plot_self_similarity(in_form("AA")).images
    np.testing.assert_array_equal(image.get_array(), matrix.clip(0))
    assert list(image.get_extent()) == [0, 23, 0, 23]


def test_scape_marks_the_indicators():
    ax = plot_scape(in_form("ABAB"))
    expected = [f"{band} {value:.2f}" for band, value in structureness(in_form("ABAB")).items()]
    assert [text.get_text() for text in ax.get_legend().texts] == expected
    assert ax.lines[-1].get_ydata()[0] == pytest.approx(20, abs=2)


@pytest.mark.parametrize("plot", [plot_piano_roll, plot_self_similarity, plot_scape])
@pytest.mark.parametrize("music", [Performance(), melody([60], 0.01)])
def test_any_music_and_any_title_can_be_drawn(plot, music):
    ax = plot(music, title=r"$\broken{$")
    ax.figure.savefig(io.BytesIO())
    assert ax.get_title() == r"$\broken{$"
