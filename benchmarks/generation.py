"""The pipeline beside stock GPT-2 `generate` with the same weights: `python benchmarks/generation.py`.

Rates are delivered tokens for each CPU second, so run it with `OMP_NUM_THREADS=1`.
"""

import time

from transformers import GPT2Config, GPT2LMHeadModel, pipeline

import ritornello

path = ritornello.checkpoint_path("tunesformer-folk")
compose = pipeline("music-generation", model=path)
stock = GPT2LMHeadModel(
    GPT2Config(vocab_size=179, n_layer=4, n_embd=256, n_head=4, activation_function="gelu")
)
stock.load_state_dict(compose.model.state_dict())
prompt = compose.tokenizer("[SECS_2]", return_tensors="pt")


def ours(form, tunes):
    return sum(len(result["token_ids"]) for result in compose(form=form, num_return_sequences=tunes, seed=0))


def theirs(form, tunes):
    settings = {"do_sample": True, "top_p": 0.9, "top_k": 0, "eos_token_id": None, "pad_token_id": 0}
    stock.eval().generate(**prompt, max_new_tokens=250, num_return_sequences=tunes, **settings)
    return 250 * tunes


def rate(work, form, tunes):
    start = time.process_time()
    return work(form, tunes) / (time.process_time() - start)


ours("A1", 1)
for tunes in (1, 16):
    base = rate(theirs, None, tunes)
    for form in ("AB", "AABA"):
        speed = rate(ours, form, tunes)
        print(f"{tunes} x {form}: {speed:,.0f} tokens a second; stock {base:,.0f}; {speed / base:.1f}x")
