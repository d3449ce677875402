from ritornello.evaluation import hub_metric


class PitchClassEntropy(hub_metric.MusicMetric):
    """The Shannon entropy in bits of the pitch classes of all onsets."""

    citation_text = hub_metric.GOMES
