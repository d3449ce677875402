"""The `music-generation` task."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from numbers import Integral
from typing import Any

import torch
from transformers import AutoTokenizer, Pipeline

from ritornello.generation import paths, sampling
from ritornello.generation.midi_writer import MidiWriter, primer_ids
from ritornello.generation.request import prompt_text, read_request
from ritornello.generation.results import Result, Results
from ritornello.generation.tune_writer import TuneWriter
from ritornello.generation.unaided import FreeWriter, PromptedWriter
from ritornello.generation.writer import Writer
from ritornello.notation.abc.grammar import CONTROL_CODE
from ritornello.tokenization.abc_tokenizer import TOKENS, AbcTokenizer
from ritornello.tokenization.midi_tokenizer import MidiTokenizer

_TUNE_KEYWORDS = ("form", "key", "meter", "chords")
_MIDI_KEYWORDS = ("primer_tokens", "seconds", "min_new_tokens", "recall")
_PIECE_KEYWORDS = ("constrained", "max_new_tokens", "max_length")
_RUN_KEYWORDS = ("seed", "num_return_sequences", "batch_size", "fast", "precision", *sampling.KEYWORDS)
_NO_EFFECT = ("num_workers", "pad_token_id", "use_cache")
_ROWS = 16
_UNAIDED_TOKENS = 4096


class MusicGenerationPipeline(Pipeline):
    """Writes tunes with a TunesFormer, or MIDI pieces with a Music Transformer.

    An input is nothing, ABC text or control codes, a path, MIDI bytes, a `Tune` or a `Performance`; or a dict
    with one of those as `prompt` and keywords of its own. One input gives a list of `num_return_sequences`
    results, each with `music`, `token_ids` and `finish_reason`. A list or a dataset gives one such list each,
    and so does a generator, lazily. `docs/generating.md` has the keywords.

    >>> [result] = pipeline("music-generation")(form="AABA", key="D", meter="6/8", seed=1)  # doctest: +SKIP
    """

    _load_tokenizer = None  # optional: a GPT-2 of the authors' format has no tokenizer files
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = False

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        super().__init__(model, tokenizer=_tokenizer_for(model, tokenizer), **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if config := options.pop("generation_config", None):
            settings = config.to_diff_dict()
            taken = (*_RUN_KEYWORDS, *_PIECE_KEYWORDS, *["recall"] * bool(options.get("constrained", True)))
            options = {name: settings[name] for name in taken if name in settings} | options
        options = options.pop("generate_kwargs", {}) | options
        options = {
            name: value for name, value in options.items() if value is not None and name not in _NO_EFFECT
        }
        if options.pop("num_beams", 1) != 1:
            raise ValueError(
                "the pipeline samples, and has no beam search; use generate with a constraint for that"
            )
        if options.get("precision", "int8") not in paths.PRECISIONS:
            raise ValueError(
                f"precision must be {' or '.join(paths.PRECISIONS)}, not {options['precision']!r}"
            )
        own = _TUNE_KEYWORDS if isinstance(self.tokenizer, AbcTokenizer) else _MIDI_KEYWORDS
        for name, value in options.items():
            if name in (*_TUNE_KEYWORDS, *_MIDI_KEYWORDS) and name not in own:
                raise ValueError(
                    f"{name}= is for a {'TunesFormer' if name in _TUNE_KEYWORDS else 'Music Transformer'}"
                )
            if name not in (*own, *_PIECE_KEYWORDS, *_RUN_KEYWORDS):
                raise ValueError(
                    f"unknown keyword {name!r}; there are {', '.join((*own, *_PIECE_KEYWORDS, *_RUN_KEYWORDS))}"
                )
            least = {"seed": 0, "primer_tokens": 0, "min_new_tokens": 0}.get(name, 1)
            is_count = (
                name.endswith(("_tokens", "_length", "_sequences", "batch_size", "seed"))
                and name != "suppress_tokens"
            )
            if is_count and (not isinstance(value, Integral) or int(value) < least):
                raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
        run = {name: options.pop(name) for name in _RUN_KEYWORDS if name in options}
        return options, run, {}

    def __call__(self, inputs: Any = None, **options: Any) -> Any:
        piece, run, _ = self._sanitize_parameters(**options)
        piece, run = self._preprocess_params | piece, self._forward_params | run
        if inputs is None or isinstance(inputs, str | bytes | bytearray | Mapping) or not _is_batch(inputs):
            return next(self._generate([self.preprocess(inputs, **piece)], run))
        # Every request of a list is checked before the first is sampled.
        makers = (self.preprocess(one, **piece) for one in inputs)
        return (
            self._generate(makers, run)
            if isinstance(inputs, Iterator)
            else list(self._generate(list(makers), run))
        )

    def preprocess(self, input_: Any, **options: Any) -> Callable[[], Writer]:
        """Check one request, and return what makes a writer for each of its sequences."""
        if isinstance(input_, Mapping):
            own, run, _ = self._sanitize_parameters(
                **{name: input_[name] for name in input_ if name != "prompt"}
            )
            if run:
                raise ValueError(f"{', '.join(run)} must be the same for all inputs")
            input_, options = input_.get("prompt"), options | own
        make = self._tune_maker if isinstance(self.tokenizer, AbcTokenizer) else self._midi_maker
        maker = make(input_, **options)
        maker()
        return maker

    def _tune_maker(
        self,
        prompt: Any,
        constrained: bool = True,
        max_new_tokens: int | None = None,
        max_length: int | None = None,
        **asked: Any,
    ) -> Callable[[], Writer]:
        tokenizer, text = self.tokenizer, prompt_text(prompt, has_form="form" in asked)
        most = _new_tokens(max_new_tokens, max_length, 1 + len(CONTROL_CODE.sub("#", text)))
        # Unaided, text that has its codes where the model expects them goes in untouched.
        is_ready = tokenizer.placement == "GP" or len(CONTROL_CODE.findall(text.partition("L:")[0])) == 1
        if (
            not constrained
            and not asked
            and (not text or (CONTROL_CODE.match(text) and is_ready and text.isascii()))
        ):
            return lambda: FreeWriter(tokenizer, text, most or _UNAIDED_TOKENS)
        request = read_request(text, **asked)
        if constrained and max_length and not max_new_tokens:  # all but the start token count
            return lambda: TuneWriter(tokenizer, request, max_length - 1, prompt_length=1)
        if constrained:
            return lambda: TuneWriter(tokenizer, request, most)
        return lambda: PromptedWriter(tokenizer, request, most or _UNAIDED_TOKENS)

    def _midi_maker(
        self,
        prompt: Any,
        primer_tokens: int | None = None,
        max_new_tokens: int | None = None,
        max_length: int | None = None,
        **options: Any,
    ) -> Callable[[], Writer]:
        primer = primer_ids(self.tokenizer, prompt, primer_tokens)
        most = _new_tokens(max_new_tokens, max_length, len(primer))
        if options.get("constrained", True):
            options.setdefault("recall", getattr(self.model.generation_config, "recall", None) or 0)
        return lambda: MidiWriter(self.tokenizer, primer, max_new_tokens=most, **options)

    def _generate(self, makers: Iterable[Callable[[], Writer]], run: dict[str, Any]) -> Iterator[Results]:
        saved = vars(self.model.generation_config)
        settings = {name: saved[name] for name in sampling.KEYWORDS if saved.get(name) is not None} | run
        if not saved.get("do_sample"):
            settings = {"top_p": 0.9} | settings
        sampler = sampling.Sampler(settings)
        # Greedy decoding would turn the least rounding into another piece.
        path = {
            "fast": run.get("fast", True),
            "precision": run.get("precision", paths.PRECISIONS[sampler.greedy]),
        }
        seed = run.get("seed")
        seed = int(torch.randint(2**62, ()).item() if seed is None else seed)
        each, rows = run.get("num_return_sequences", 1), run.get("batch_size") or self._batch_size or _ROWS
        jobs = (
            (make(), (seed, index, number)) for index, make in enumerate(makers) for number in range(each)
        )
        results: list[Result] = []
        while batch := list(islice(jobs, rows)):
            results += self.postprocess(self._forward(batch, sampler=sampler, **path))
            while len(results) >= each:
                yield Results(results[:each])
                del results[:each]

    def _forward(self, batch: Any, sampler: Any = None, **path: Any) -> list[Writer]:
        writers, seeds = zip(*batch, strict=True)
        in_training = [module for module in self.model.modules() if module.training]
        try:
            if in_training:
                self.model.eval()
            with self.device_placement():
                decoder = paths.decoder_for(self.model, len(writers), **path)
                sampling.sample(decoder, writers, seeds, sampler)
        finally:
            for module in in_training:
                module.training = True
        return list(writers)

    def postprocess(self, writers: Any) -> list[Result]:
        return [writer.result() for writer in writers]


def _is_batch(inputs: Any) -> bool:
    return isinstance(inputs, Iterable | torch.utils.data.Dataset)


def _new_tokens(max_new_tokens: int | None, max_length: int | None, prompt: int) -> int | None:
    if max_new_tokens is None and max_length is not None:
        if max_length <= prompt:
            raise ValueError(f"max_length is {max_length}, and the prompt alone has {prompt} tokens")
        return max_length - prompt
    return max_new_tokens


def _tokenizer_for(model: Any, tokenizer: Any) -> AbcTokenizer | MidiTokenizer:
    config = model.config
    if (
        config.model_type == "gpt2"
        and config.vocab_size == len(TOKENS)
        and not isinstance(tokenizer, AbcTokenizer)
    ):
        return AbcTokenizer(getattr(config, "placement", "GP"))
    if tokenizer is None and config.name_or_path:  # the pipeline was given a loaded model
        tokenizer = AutoTokenizer.from_pretrained(config.name_or_path)
    if not isinstance(tokenizer, AbcTokenizer | MidiTokenizer) or config.vocab_size != tokenizer.vocab_size:
        raise ValueError(
            "music-generation needs a TunesFormer or a Music Transformer, with its own tokenizer"
        )
    return tokenizer
