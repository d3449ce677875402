"""Music with a form, through the Hugging Face interfaces.

Importing this package registers its models and tokenizers with the Auto classes, and the
`music-generation` task with `pipeline`. That happens when transformers is imported, before or after,
so that a program that only reads or measures music never waits for torch.
"""

from ritornello.checkpoints import checkpoint_path
from ritornello.registration import register_with_transformers

__version__ = "0.4.0"
__all__ = ["checkpoint_path", "metric_path"]


def metric_path(name: str) -> str:
    """The folder of one of our metrics, for `evaluate.load`."""
    from ritornello.evaluation import paths

    return paths.metric_path(name)


register_with_transformers()
