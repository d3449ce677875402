import random

import pytest
import torch

from ritornello.generation import paths
from ritornello.generation.decoder import Decoder
from ritornello.generation.writer import Writer
from tests import tiny

both_paths = pytest.mark.parametrize("fast", [False, True])


@pytest.fixture(autouse=True)
def cache_in_place(monkeypatch):
    """A tiny model's cache would otherwise be copied, as the stock one is."""
    monkeypatch.setattr("ritornello.modeling.cache._QUICKLY_COPIED", 0)


def walk(model, fast, writers, change, steps):
    """Changes each row at random, and checks every answer against an uncached pass over what is in view."""
    rng = random.Random(len(writers))
    decoder, answers = paths.decoder_for(model, len(writers), fast, "float32")(writers), 0
    assert isinstance(decoder, Decoder) != fast
    for step in range(steps):
        for writer, logits in decoder.advance():
            row = next(row for row in decoder.rows if row.writer is writer)
            view = writer.ids if row.slides else row.view()
            expected = model(torch.tensor([view])).logits[0, -1]
            torch.testing.assert_close(torch.tensor(logits), expected, atol=1e-4, rtol=1e-4)
            assert view[-8:] == writer.ids[-8:] or len(view) < 12
            assert len(row.fed) < 2 * row.context + 300
            assert fast or decoder.mask.shape[1] < 2 * row.context + 300
            change(writer, rng)
            answers += 1
        if step == steps // 2 and len(writers) > 1:
            decoder.drop(writers[0])
    assert answers > steps // 2


def writers(rows):
    rng = random.Random(rows)
    return [Writer(rng.choices(range(4, 128), k=rng.randint(4, 9))) for _ in range(rows)]


def append(writer, rng):
    writer.ids.append(rng.randrange(128))


@both_paths
@pytest.mark.parametrize("rows", [1, 3])
@torch.no_grad()
def test_rows_that_jump_ahead_take_back_and_outgrow_the_context(rows, fast):
    def change(writer, rng):
        writer.head = 3
        if rng.random() < 0.15:
            del writer.ids[max(4, len(writer.ids) - rng.choice([1, 5, 5, 40])) :]
        writer.ids += rng.choices(range(4, 128), k=rng.choice([1, 1, 1, 12]))

    walk(tiny.tunesformer(n_positions=48), fast, writers(rows), change, 200)


@both_paths
@pytest.mark.parametrize("absolute", [False, True])
@torch.no_grad()
def test_a_long_piece_keeps_a_bounded_cache(absolute, fast):
    model = tiny.music_transformer(max_position_embeddings=24, absolute_positions=absolute)
    walk(model, fast, writers(3), append, 360 if not fast else 100)


@both_paths
@torch.no_grad()
def test_continuations_of_one_primer_go_their_own_ways(fast):
    primers = [range(100), range(20, 110), range(100)]
    walk(tiny.music_transformer(), fast, list(map(Writer, primers)), append, 6)
