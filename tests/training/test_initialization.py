import pytest
import torch

from ritornello.modeling import TunesFormerConfig, TunesFormerForCausalLM
from ritornello.tokenization import MidiTokenizer
from ritornello.training import initialization
from ritornello.training.optimizer import orthogonalize
from tests import tiny


@torch.no_grad()
def test_a_new_tunesformers_first_heads_look_a_few_tokens_back():
    torch.manual_seed(0)
    model = TunesFormerForCausalLM(
        TunesFormerConfig.from_size("small", n_layer=1, attn_implementation="eager")
    )
    initialization.start_tunesformer(model)
    [weights] = model(torch.randint(32, 128, (1, 300)), output_attentions=True).attentions
    assert (299 - weights[0, :, -1].argmax(-1)).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("notation", ["duration", "note-off"])
def test_near_values_start_with_like_embeddings(notation):
    tokenizer = MidiTokenizer(notation)
    model = tiny.music_transformer(vocab_size=len(tokenizer), hidden_size=128)
    initialization.start_music_transformer(model, notation)
    names = ["TimeShift_50", "TimeShift_51", "TimeShift_5"]
    one, near, far = model.embedding.weight[tokenizer.convert_tokens_to_ids(names)]
    assert torch.cosine_similarity(one, near, 0) > 0.75 > 0.5 > torch.cosine_similarity(one, far, 0)


@pytest.mark.parametrize("rank", [1, 8, 64])
def test_muon_equals_five_plain_newton_schulz_steps_at_any_rank(rank):
    torch.manual_seed(0)
    matrix = torch.randn(64, rank) @ torch.randn(rank, 256)
    plain = matrix.double() / matrix.norm()
    for _ in range(5):
        gram = plain @ plain.T
        plain = 3.4445 * plain + (2.0315 * gram @ gram - 4.775 * gram) @ plain
    torch.testing.assert_close(orthogonalize(matrix), plain.float(), atol=1e-3, rtol=0)
