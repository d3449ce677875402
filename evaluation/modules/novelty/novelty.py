from ritornello.evaluation import hub_metric


class Novelty(hub_metric.MusicMetric):
    """The longest passage that each piece shares with a corpus, in any transposition."""
