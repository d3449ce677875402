import pytest

from ritornello.notation import NotationError, NotationWarning, limits, parse_abc, read_abc
from tests import abc2midi
from tests.music import pitches, random_abc, tune

C, D, E, F, G, A, B = 60, 62, 64, 65, 67, 69, 71
BOOK = """%abc-2.1

X:1
T:Été à deux
M:6/8
L:1/8
K:G
d\\
|:"G"GAB c'2 d|
e3 ^c3:|
K:D
FAd f3|
d6|]

X:2
T:Two
M:2/4
K:F
B4 c4|]
"""


@pytest.mark.parametrize(
    ("key", "scale"),
    [
        ("Bb", [0, 0, -1, 0, 0, 0, -1]),
        ("Bbm", [0, -1, -1, 0, -1, -1, -1]),
        ("F#MIX", [1, 1, 0, 1, 1, 1, 0]),
        ("G minor clef=bass", [0, 0, -1, 0, 0, 0, -1]),
        ("B locrian", [0] * 7),
        ("D =c", [0, 0, 0, 1, 0, 0, 0]),
        ("D Mix. treble =f", [0] * 7),
        ("D exp _b _e", [0, 0, -1, 0, 0, 0, -1]),
        ("Hp", [1, 0, 0, 1, 0, 0, 0]),
        ("none", [0] * 7),
        ("G#", [1, 1, 1, 2, 1, 1, 1]),
        ("C octave=-1", [-12] * 7),
        ("C treble+8", [12] * 7),
        ("G transpose=-2", [-2, -2, -2, -1, -2, -2, -2]),
    ],
)
def test_keys(key, scale):
    parsed = tune("CDEFGAB", f"K:{key}")
    assert pitches(parsed) == [
        natural + shift for natural, shift in zip([C, D, E, F, G, A, B], scale, strict=True)
    ]
    assert pitches(parse_abc(parsed.abc)[0]) == pitches(parsed)


@pytest.mark.parametrize(
    ("body", "lengths"),
    [
        ("A/ A// A3/2 A/4 A3/ A2", [1 / 2, 1 / 4, 3 / 2, 1 / 4, 3 / 2, 2]),
        ("A>A A<<A A2>>>A2", [3 / 2, 1 / 2, 1 / 4, 7 / 4, 15 / 4, 1 / 4]),
        ("(A>).{g}A", [3 / 2, 1 / 2]),
        ("(3AAA (2AA (5AAAAA", [2 / 3] * 3 + [3 / 2] * 2 + [2 / 5] * 5),
        ("[M:6/8](5AAAAA", [3 / 5] * 5),
        ("(3::2A2A A", [4 / 3, 2 / 3, 1]),
        ("(3AA|A A", [2 / 3] * 3 + [1]),
        ("(3:2:5A(3A/A/A/A", [2 / 3] + [2 / 9] * 3 + [2 / 3]),
        ("[A2c]3/2 +Ac+", [3, 3, 1, 1]),
        ("[A-c][Ac] [Ac]-[Ac]", [2, 1, 1, 2, 2]),
        ("A-B A2 -A", [1, 1, 3]),
        ("A[L:1/8]A\nM:3/4\nA y x A", [1, 1 / 2, 1 / 2, 1 / 2]),
    ],
)
def test_lengths_in_quarter_notes(body, lengths):
    assert (2 * tune(body).to_performance().notes["duration"]).tolist() == pytest.approx(lengths)


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ("C:|D:|", [C, C, D, D]),
        ("C||D:|", [C, D, D]),
        ("|:C||D:|", [C, D, C, D]),
        ("|:C|]|:D:|", [C, D, D]),
        ("|::C::|", [C, C, C]),
        ("C|1 D:|2 E||F|[1 G:|\n[2 A|]", [C, D, C, E, F, G, F, A]),
        ("|:C[1,3 D:|[2 E:|[4 F|]", [C, D, C, E, C, D, C, F]),
        ("|:C|1 D:|E|]", [C, D, C, E]),
        ("zC: |\n| :D:|", [C, C, D, D]),
        ("C|\nA:|", [C, A, C, A]),
        ("|:C D-|1 D E:|2 D F|]", [C, D, E, C, D, F]),
        ("C +trill+D !E F|G!A +f+B", [C, D, E, F, G, A, B]),
        ('"50% A"C kD "a\\"b"E', [C, D, E]),
        ("C|\n%%begintext\nA faded|page|\n%%endtext\nD|", [C, D]),
        ("[V:a]C|[V:b][K:D]A|\n[V:a]F|", [C, F]),
        ("C|\nV:2\nK:D\nA|\nV:1\nF|", [C, F]),
        ("I:propagate-accidentals octave\n^F f F", [F + 1, F + 12, F + 1]),
        ("{^F}GF|F", [G, F + 1, F]),
        ("|:C|1D:|2E|F|1A:|2B|]", [C, D, C, E, F, A, F, B]),
        ("|:C|1D:|2E|F|G:|", [C, D, C, E, F, G, F, G]),
        ("C(&D|E&ab|c&)F|G&a|", [C, D, E, F, G]),
        ("C|\n%%begintext\n%% Turn. %%endtext\nD|\n%%begintext\n%% Bow.\nE|", [C, D, E]),
        ("C||1D:|2E|]", [C, D, C, E]),
        ("|:C|1D||E:|2F||", [C, D, E, C, F]),
        ("|:^FD^F-:|=F|]", [F + 1, D, F + 1, D, F + 1, F]),
        ("C|D|\n\nCoda", [C, D]),
        ("C|D|\n\nMade a decade ago.", [C, D]),
        ("C y/2 !D.C. al fine!D D.C.|", [C, D]),
        ("C|\n%%beginning of B\nD|\n%%begintext\n%% endtext\nE|", [C, D, E]),
        ("V:1\nF|\nV:2\nA|\nP:B\nK:D\nV:1\nF|", [F, F + 1]),
        ("I:octave=-1\nC|\n%%MIDI rtranspose 2\n%%MIDI rtranspose 2\nc|", [C - 12, E]),
    ],
)
def test_what_is_played(body, played):
    parsed = tune(body)
    assert pitches(parsed) == played
    assert pitches(parse_abc(parsed.abc)[0]) == played


def test_parts_are_played_in_the_headers_order():
    parsed = tune("G|\nP:A\nC:|\nP:B\nD|", "P:B(AB)2\nK:C")
    assert pitches(parsed) == pitches(parse_abc(parsed.abc)[0]) == [G, D, C, C, D, C, C, D]
    assert pitches(tune("P:A\nC|\nP:B\nD|", "P:for fiddle\nK:C")) == [C, D]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("M:3/4", 0.25),
        ("M:2/4", 0.125),
        ('Q:"Slow" 3/8=40', 0.5),
        ("Q:1/4 1/8=40", 0.5),
        ("Q:C2=60\nL:1/16", 0.5),
        ("Q:60", 0.5),
        ("Q:Largo 60", 0.5),
        ("Q:\u2669.=40 (1/8=120)", 0.5),
        ('Q:"Slow"', 0.25),
    ],
)
def test_default_lengths_and_tempi(header, seconds):
    assert tune("A", f"{header}\nK:C").to_performance().seconds == pytest.approx(seconds)


def test_chord_symbols_sound_only_when_asked_and_other_text_never():
    parsed = tune('"Am7/G"c "Fine"d|"^G"e2|')
    assert pitches(parsed) == [72, 74, 76]
    assert pitches(parsed, chords=True) == [43, 48, 52, 55, 57, 72, 74, 43, 48, 52, 55, 57, 76]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("cp1252"),
        lambda text: text.encode() + bytes(9),
        lambda text: text.replace("\n", "\r\r\n").encode(),
        lambda text: text.replace("\n", "\n\n").encode("utf-16"),
        lambda text: text.replace("\n", "  \t\n   ").encode() + b"\x1a",
        lambda text: (
            text.replace(" c", "\xa0c")
            .replace('"G"', "\u201cG\u201d")
            .replace("'", "\u2019")
            .encode("cp1252")
        ),
        lambda text: text.replace("\n\n", "\n").replace("X:2", "\ufeffX:2").rstrip().encode(),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, save):
    (tmp_path / "book.abc").write_bytes(save(BOOK))
    tunes = read_abc(tmp_path / "book.abc")
    assert tunes == parse_abc(BOOK)
    assert [(one.title, len(one.to_performance())) for one in tunes] == [("Été à deux", 20), ("Two", 2)]


def test_tunes_without_numbers_are_told_apart_and_codes_are_no_music():
    tunes = parse_abc("[SECS_1][BARS_1]L:1/4\nM:2/4\nK:C\nCD|]\n\nL:1/2\nK:G\nF|]\n")
    assert [one.to_performance().notes[["pitch", "duration"]].tolist() for one in tunes] == [
        [(C, 0.5), (D, 0.5)],
        [(66, 1)],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("K:C\nCD|E the end", "line 3, column 6: words"),
        ('K:C\nC "Am D|', 'a " that is not closed'),
        ("K:C\nCD|\nCoda", "words"),
        ("K:C\nGABc dBAG|\n\nd2 e2 gf 2ed|", "line 5, column 10: a length"),
        ("m:Q = CDEF\nK:C\nQ|C", "macro"),
        ("M:4/4\nK:C\nC" + "Z9999|" * 11, "multi-bar rests"),
        ("K:H\nC", "line 2: unknown key: H"),
        ("K:Dfoo\nC", "unknown key"),
        ("M:4/0\nK:C\nC", "unknown meter"),
        ("K:C\nC0", "impossible note length"),
        ("K:C\n^/C", "microtone"),
        ("K:C\nC=20", "accidental with no note"),
        ("K:C\nc''''''", "outside the range"),
        ("K:C\n(3(3ABc", "tuplet"),
        ("K:C\nz4|", "no notes"),
        ("CDEF|GABc|", "no K: field"),
        ("CDEF|GABc|\nK:G\nd", "music before the K: field"),
        ("M:4/4\nK:C\nCZ999999999", "20,000 written bars"),
        ("K:C\nC" + ":" * 40 + "|", "32 passes"),
        ("P:((A99)99)99\nK:C\nP:A\nC", "1,000 parts"),
        ("P:" + "(" * 20 + "A\nK:C\nC", "nested brackets"),
        ("P:A999\nK:C\nP:A\n" + "C" * 999, "500,000 notes and rests played"),
        ("K:C\n" + "C" * limits.TUNE_CHARACTERS, "characters in a tune"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_place_and_the_cause(text, message):
    with pytest.raises(NotationError, match=message):
        parse_abc("X:7\n" + text)


def test_a_broken_tune_costs_no_other_and_is_named():
    book = BOOK.replace("d6|]", "d6|] oops")
    with pytest.warns(NotationWarning, match="book.abc, tune X:1, line 13"):
        assert [one.title for one in parse_abc(book, source="book.abc")] == ["Two"]


@abc2midi.needed
@pytest.mark.parametrize("seed", range(40))
def test_random_tunes_and_their_canonical_form_agree_with_abc2midi(seed):
    source = random_abc(seed)
    [parsed] = parse_abc(source)
    for text, repeats in ((source, False), (parsed.abc, True)):
        assert abc2midi.agree(abc2midi.rows(parsed.to_performance(repeats)), abc2midi.play(text, repeats)[0])


def test_music_after_free_text_is_reported():
    with pytest.warns(NotationWarning, match="line 6: music outside any tune"):
        [parsed] = parse_abc("X:1\nK:C\nCD:|\n\nPart B\n|:GA Bc|\nde fg:|")
    assert pitches(parsed) == [C, D, C, D]


def test_other_voices_leave_the_first_ones_parts_and_pitch_alone():
    body = "[V:1][P:A]C|\n[V:2][P:A]A|\n[V:1]D|\n[V:1][P:B]E|\n[V:2][P:B]A|"
    assert pitches(tune(body, "P:ABA\nV:1\nV:2\n%%MIDI transpose -12\nK:C")) == [C, D, E, C, D]
