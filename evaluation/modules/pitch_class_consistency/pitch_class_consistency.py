from ritornello.evaluation import hub_metric


class PitchClassConsistency(hub_metric.MusicMetric):
    """How far the pitch classes drift from each span of a piece to the next, in bits. Lower is steadier."""

    citation_text = hub_metric.GOMES
