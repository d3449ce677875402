"""Cards for models and corpora, and publishing on the Hub."""

from ritornello.hub_cards.model_card import write_model_card
from ritornello.hub_cards.model_repository import publish

__all__ = ["publish", "write_model_card"]
