"""The Music Transformer's tokenizer."""

from typing import Any

from ritornello.notation import Performance, to_performance
from ritornello.tokenization import midi_codec
from ritornello.tokenization.base import MusicTokenizer
from ritornello.tokenization.midi_vocabulary import START, vocabulary


class MidiTokenizer(MusicTokenizer):
    """Encodes a path, the bytes of a MIDI file, a `Performance` or a `Tune`, and the text that `decode` gives.

    It keeps every note, with each onset and end within 5 ms and the velocity in one of 32 bins.

    Args:
        notation: `"duration"` writes a Duration after each NoteOn; `"note-off"` writes a NoteOff later.
        start_token: False leaves the 390 ids of the common Music Transformer code, for a converted model.

    >>> MidiTokenizer().tokenize(Performance([(0.5, 60, 0.25, 80)]))
    ['TimeShift_50', 'Velocity_20', 'NoteOn_60', 'Duration_25']
    """

    def __init__(self, notation: str = "duration", start_token: bool = True, **kwargs: Any) -> None:
        self.notation, tokens = notation, vocabulary(notation).tokens
        if not start_token:
            if notation != "note-off":
                raise ValueError("only the note-off notation can do without a start token")
            tokens, kwargs = tokens[:START], kwargs | {"start_token": False, "bos_token": None}
        super().__init__(tokens, notation=notation, **kwargs)

    def decode_music(self, ids: Any) -> Performance:
        """The notes of any sequence of ids, up to its first end token."""
        return midi_codec.decode(self._piece(ids), self.notation)

    def _music_ids(self, music: Any) -> list[int] | None:
        if isinstance(music, str):
            added = self._added_tokens_encoder
            if all(word in self._ids or word in added for word in music.split()):
                return None
        return midi_codec.encode(to_performance(music), self.notation).tolist()

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return text.split()
