import pytest

from ritornello.notation import NotationError, Performance, read_content

MIDI = Performance([(0, 60, 1, 80)]).to_midi()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_abc_is_known_in_any_encoding(encoding):
    errors = []
    content = "X:1\r\nT:Bourr\xe9e\r\nK:C\r\nC|\r\n\r\nX:2\r\nK:Q\r\nC|".encode(encoding)
    [music] = read_content(content, on_error=errors.append)
    assert (music.title, len(errors)) == ("Bourr\xe9e", 1)


@pytest.mark.parametrize(
    "wrapper", [b"", bytes(128), b"RIFF\0\0\0\0RMIDdata" + len(MIDI).to_bytes(4, "little")]
)
def test_midi_is_known_in_any_wrapper_and_is_no_tune(wrapper):
    assert read_content(wrapper + MIDI) == [Performance([(0, 60, 1, 80)])]
    with pytest.raises(NotationError, match="not a file of written music"):
        read_content(wrapper + MIDI, tunes=True)
