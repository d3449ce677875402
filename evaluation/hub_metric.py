"""`measure` behind the interface of the `evaluate` library. Only the scripts in `modules/` import this."""

import inspect
import pickle
from typing import Any

import datasets
import evaluate

from ritornello.evaluation.measuring import Forms, measure, measure_pieces, read_predictions
from ritornello.evaluation.metrics import METRICS
from ritornello.evaluation.pieces import Input, Inputs

GOMES = (
    "G. S. Gomes, Explicit Representation of Note Duration Improves Structural Similarity in Transformer "
    "Models, UFMG, 2023."
)
WU_AND_SUN = "S. Wu and M. Sun, TunesFormer: Forming Tunes with Control Codes, arXiv 2301.02884, 2023."


class MusicMetric(evaluate.Metric):
    """A subclass is named after its metric, and its docstring is the description.

    Predictions are read as they are added, so their files may be temporary (audio apart). A row of the
    library's cache is the pickled pieces of one prediction: MIDI would round their times. What a caller
    passes is never itself unpickled.
    """

    citation_text = ""
    takes_references = False

    def _info(self) -> evaluate.MetricInfo:
        columns = {"predictions": datasets.Value("binary")}
        if self.takes_references:
            columns["references"] = datasets.Value("string")
        return evaluate.MetricInfo(
            description=inspect.getdoc(self),
            citation=self.citation_text,
            inputs_description=inspect.getdoc(measure),
            features=datasets.Features(columns),
            license="Apache-2.0",
        )

    def add_batch(self, *, predictions: Inputs = (), references: Forms = None, **others: Any) -> None:
        """Add paths, bytes, ABC text or music objects, to be measured by `compute`."""
        groups = read_predictions(self.name, predictions, references)
        super().add_batch(
            predictions=[pickle.dumps(group) for group in groups],
            references=[group[0].form for group in groups],
            **others,
        )

    def add(self, *, prediction: Input | None = None, reference: str | None = None, **others: Any) -> None:
        """Add one prediction, to be measured by `compute`."""
        # `evaluate.combine` passes one example under the plural names.
        prediction, reference = others.pop("predictions", prediction), others.pop("references", reference)
        self.add_batch(predictions=[prediction], references=reference, **others)

    def _compute(
        self, *, predictions: list[bytes], references: Forms = None, **options: Any
    ) -> dict[str, Any]:
        # `evaluate.combine` passes every setting to every metric.
        foreign = {key for name, metric in METRICS.items() if name != self.name for key in metric.settings}
        pieces = [piece for row in predictions for piece in pickle.loads(row)]
        return measure_pieces(self.name, pieces, **{key: options[key] for key in options.keys() - foreign})
