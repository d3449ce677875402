from ritornello.evaluation import hub_metric


class FormAccuracy(hub_metric.MusicMetric):
    """Whether tunes have the bar lengths, bars, sections and similarities that were asked for."""

    citation_text = hub_metric.WU_AND_SUN
    takes_references = True
