"""The sampling loop, the constraints and the pipeline."""

import transformers  # noqa: F401  (first: see `ritornello.registration`)

from ritornello.generation.logits_processors import FormConstraint, MidiConstraint
from ritornello.generation.pipeline import MusicGenerationPipeline

__all__ = ["FormConstraint", "MidiConstraint", "MusicGenerationPipeline"]
