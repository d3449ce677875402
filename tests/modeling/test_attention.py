import pytest
import torch

from ritornello.modeling import MusicTransformerConfig, MusicTransformerForCausalLM
from ritornello.modeling.dropout import Dropout
from ritornello.modeling.relative_attention import relative_attention

MODULE = relative_attention.__module__


def textbook(query, key, value, distances):
    length, context = key.shape[2], len(distances)
    distance = torch.arange(length)[:, None] - torch.arange(length)
    embeddings = distances[context - 1 - distance.clamp(0, context - 1)]
    scores = torch.einsum("bhid,bhjd->bhij", query, key) + torch.einsum("bhid,ijd->bhij", query, embeddings)
    scores = (scores / query.shape[-1] ** 0.5).masked_fill((distance < 0) | (distance >= context), -torch.inf)
    return scores.softmax(-1) @ value


@pytest.mark.parametrize(
    ("length", "context"), [(1, 4), (7, 7), (129, 200), (300, 50), (700, 640), (1100, 300)]
)
@pytest.mark.parametrize("way", ["kept", "partly computed again", "fused"])
def test_values_and_gradients_equal_the_textbooks(length, context, way, monkeypatch):
    monkeypatch.setattr(f"{MODULE}.KEPT_WEIGHTS", 2**30 if way == "kept" else 100_000)
    visible = torch.ones(1, 1, 1, length, dtype=torch.bool) if way == "fused" else None
    torch.manual_seed(length)
    shapes = [(2, 2, length, 4)] * 3 + [(context, 4)]
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]
    ours, theirs = relative_attention(*inputs, visible), textbook(*inputs)
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, weights), torch.autograd.grad(theirs, inputs, weights)
    )
    for last in {1, min(length, 5)}:
        torch.testing.assert_close(
            relative_attention(inputs[0][:, :, -last:], *inputs[1:]), theirs[:, :, -last:]
        )


@pytest.mark.parametrize("kept", [0, 2**30])
def test_dropout_drops_its_share_and_has_the_true_gradient(kept, monkeypatch):
    monkeypatch.setattr(f"{MODULE}.KEPT_WEIGHTS", kept)

    def attend(*inputs):
        torch.manual_seed(0)
        return relative_attention(*inputs, None, 0.25)

    shapes = [(1, 2, 150, 2)] * 3 + [(140, 2)]
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(attend, inputs, fast_mode=True)
    query = torch.zeros(1, 1, 200, 200, requires_grad=True)
    weights = attend(query, query, torch.eye(200)[None, None], torch.zeros(200, 200)).detach()
    assert (weights > 0).sum() / (200 * 201 / 2) == pytest.approx(0.75, abs=0.01)
    assert weights.sum(-1).mean() == pytest.approx(1, abs=0.02)


def test_a_layers_dropout_drops_its_share_by_torchs_seed():
    layer, ones = Dropout(0.2), torch.ones(300, 301)
    torch.manual_seed(0)
    first, second = layer(ones), layer(ones)
    torch.manual_seed(0)
    assert layer(ones).equal(first) and first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert (first + second == 0).float().mean() == pytest.approx(0.04, abs=0.005)
    assert layer.eval()(ones).equal(ones)


def test_bfloat16_trains_close_to_float32():
    torch.manual_seed(0)
    model, ids = (
        MusicTransformerForCausalLM(MusicTransformerConfig.from_size("tiny")),
        torch.randint(600, (2, 140)),
    )
    gradients = []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled):
            loss = model(ids, labels=ids).loss
        gradients += torch.autograd.grad(loss, model.layers[0].attention.distances)
    assert torch.cosine_similarity(*(one.flatten() * 1e6 for one in gradients), dim=0) > 0.99


def test_training_keeps_far_less_than_the_whole_table(monkeypatch):
    monkeypatch.setattr(f"{MODULE}.KEPT_WEIGHTS", 2**20)
    config = MusicTransformerConfig.from_size(
        "tiny", max_position_embeddings=2048, num_hidden_layers=1, num_attention_heads=16, dropout=0.1
    )
    model, ids, saved = MusicTransformerForCausalLM(config), torch.zeros(1, 2048, dtype=torch.long), {}

    def count(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        output = model(ids)
    assert output.logits.requires_grad
    assert sum(saved.values()) < 0.05 * config.num_attention_heads * 2048**2 * 4
