import random

import pytest
import torch

from ritornello.generation.decoder import Decoder
from ritornello.generation.writer import Writer
from tests import tiny


def walk(model, rows, change, steps):
    """Changes each row at random, and checks every answer against an uncached pass over what is in view."""
    rng = random.Random(rows)
    writers = [Writer(rng.choices(range(4, 128), k=rng.randint(4, 9))) for _ in range(rows)]
    decoder, answers = Decoder(model, writers), 0
    for step in range(steps):
        for writer, logits in decoder.advance():
            view = (
                writer.ids
                if decoder.slides
                else next(row for row in decoder.rows if row.writer is writer).view()
            )
            torch.testing.assert_close(
                logits, model(torch.tensor([view])).logits[0, -1], atol=1e-4, rtol=1e-4
            )
            assert view[-8:] == writer.ids[-8:] or len(view) < 12
            assert decoder.mask.shape[1] < 2 * decoder.context + 300
            change(writer, rng)
            answers += 1
        if step == steps // 2 and rows > 1:
            decoder.drop(writers[0])
    assert answers > steps // 2


@pytest.mark.parametrize("rows", [1, 3])
@torch.no_grad()
def test_rows_that_jump_ahead_take_back_and_outgrow_the_context(rows):
    def change(writer, rng):
        writer.head = 3
        if rng.random() < 0.15:
            del writer.ids[max(4, len(writer.ids) - rng.choice([1, 5, 5, 40])) :]
        writer.ids += rng.choices(range(4, 128), k=rng.choice([1, 1, 1, 12]))

    walk(tiny.tunesformer(n_positions=48), rows, change, 200)


@pytest.mark.parametrize("absolute", [False, True])
@torch.no_grad()
def test_a_long_piece_keeps_a_bounded_cache(absolute):
    model = tiny.music_transformer(max_position_embeddings=24, absolute_positions=absolute)
    walk(model, 3, lambda writer, rng: writer.ids.append(rng.randrange(128)), 360)
