import pytest
import torch

from ritornello.modeling import MusicTransformerConfig, MusicTransformerForCausalLM
from ritornello.modeling.relative_attention import relative_attention


def textbook(query, key, value, distances):
    length, context = key.shape[2], len(distances)
    distance = torch.arange(length)[:, None] - torch.arange(length)
    embeddings = distances[context - 1 - distance.clamp(0, context - 1)]
    scores = torch.einsum("bhid,bhjd->bhij", query, key) + torch.einsum("bhid,ijd->bhij", query, embeddings)
    scores = (scores / query.shape[-1] ** 0.5).masked_fill((distance < 0) | (distance >= context), -torch.inf)
    return scores.softmax(-1) @ value


@pytest.mark.parametrize(("length", "context"), [(1, 4), (7, 7), (129, 200), (300, 50), (700, 640)])
def test_values_and_gradients_equal_the_textbooks(length, context):
    torch.manual_seed(length)
    shapes = [(2, 2, length, 4)] * 3 + [(context, 4)]
    inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]
    ours, theirs = relative_attention(*inputs), textbook(*inputs)
    torch.testing.assert_close(ours, theirs)
    weights = torch.randn_like(ours)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs, weights), torch.autograd.grad(theirs, inputs, weights)
    )
    for last in {1, min(length, 5)}:
        torch.testing.assert_close(
            relative_attention(inputs[0][:, :, -last:], *inputs[1:]), theirs[:, :, -last:]
        )


def test_training_keeps_far_less_than_the_whole_table():
    config = MusicTransformerConfig.from_size(
        "tiny", max_position_embeddings=2048, num_hidden_layers=1, dropout=0.1
    )
    model, ids, saved = MusicTransformerForCausalLM(config), torch.zeros(1, 2048, dtype=torch.long), {}

    def count(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        output = model(ids)
    assert output.logits.requires_grad
    assert sum(saved.values()) < 0.3 * config.num_attention_heads * 2048**2 * 4
