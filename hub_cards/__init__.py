"""Cards for the Hub."""

from ritornello.hub_cards.model_card import write_model_card

__all__ = ["write_model_card"]
