"""Cards for models and corpora, and publishing them and our metrics on the Hub."""

from ritornello.hub_cards.dataset import publish_dataset, write_dataset_card
from ritornello.hub_cards.metric import publish_metric
from ritornello.hub_cards.model_card import write_model_card
from ritornello.hub_cards.model_repository import publish

__all__ = ["publish", "publish_dataset", "publish_metric", "write_dataset_card", "write_model_card"]
