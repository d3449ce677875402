from ritornello.evaluation import hub_metric


class Structureness(hub_metric.MusicMetric):
    """How much of a piece repeats: the highest fitness among segments of 3-8, 8-15 and 15-128 seconds."""

    citation_text = hub_metric.GOMES
