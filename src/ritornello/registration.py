"""Make our classes known to transformers, which has no entry points for that."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


def register_with_transformers() -> None:
    """Register now if transformers is loaded, or else as soon as it is."""
    if "transformers" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _Watcher())


class _Watcher:
    """An import finder that leaves the finding to the others, and registers once transformers has run."""

    searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "transformers" or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                sys.meta_path.remove(self)
                _register()

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def _register() -> None:
    # One of our packages may be what is importing transformers. Each does so on its first line, and these
    # modules import one another by their full names, so none of them is ever needed half-loaded.
    from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    from transformers.pipelines import PIPELINE_REGISTRY

    from ritornello.checkpoints import checkpoint_path
    from ritornello.generation.pipeline import MusicGenerationPipeline
    from ritornello.hub_methods import add_hub_methods
    from ritornello.modeling.music_transformer import MusicTransformerForCausalLM
    from ritornello.modeling.tunesformer import TunesFormerForCausalLM
    from ritornello.tokenization.abc_tokenizer import AbcTokenizer
    from ritornello.tokenization.midi_tokenizer import MidiTokenizer

    for model, tokenizer in (
        (MusicTransformerForCausalLM, MidiTokenizer),
        (TunesFormerForCausalLM, AbcTokenizer),
    ):
        config = model.config_class
        AutoConfig.register(config.model_type, config)
        AutoModel.register(config, model)
        AutoModelForCausalLM.register(config, model)
        AutoTokenizer.register(config, tokenizer)
        # `Trainer` shifts the labels for label smoothing only if it finds the model's name here.
        MODEL_FOR_CAUSAL_LM_MAPPING_NAMES[config.model_type] = model.__name__
        add_hub_methods(config, model, tokenizer)
    add_hub_methods(MusicGenerationPipeline)
    PIPELINE_REGISTRY.register_pipeline(
        "music-generation",
        MusicGenerationPipeline,
        pt_model=AutoModelForCausalLM,
        default={"model": (checkpoint_path("tunesformer-folk"), "main")},
    )
    # With this, saving a pipeline would write a config that loads only with `trust_remote_code`.
    del MusicGenerationPipeline._registered_impl
