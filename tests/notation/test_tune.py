import pytest

from ritornello.notation import parse_abc
from ritornello.notation.form_request import ANY_LEVEL, CONTRAST, REPEAT, VARIATION, read_form
from tests import plain_abc
from tests.music import pitches, random_abc, tune


def body(music):
    return music.abc.split("K:", 1)[1].split("\n", 1)[1]


def test_canonical_style():
    music = tune(
        '"C"E>D "Gmaj"(G>E)|~cG{a}EG||(3c/d/e/ c/>B/A/G/z|',
        "T:A 50\\% tune % remark\nS:2\nM:C\nL:1/4\nK:C major",
    )
    assert (
        music.abc
        == 'X:1\nT:A 50\\% tune\nL:1/8\nM:4/4\nK:C\n"C" E3 D"G" G3 E | c2 G2 E2 G2 ||\n (3cde c>B AG z2 |]\n'
    )


def test_one_piece_has_one_spelling():
    one = tune("A3/2B/2 ^c^c|d4:|e4:|", "M:2/4\nL:1/8\nK:Am")
    other = tune("|:A2>B2^c2c2|d8::e8:|]", "M:2/4\nK:A aeolian")
    assert one.abc == other.abc
    assert body(one) == "|: A>B ^cc | d4 ::\n e4 :|\n"


def test_accidentals_read_the_same_whether_or_not_they_reach_other_octaves():
    assert body(tune("^F f =F f|^G4-|GG", "M:2/4\nL:1/8\nK:C")) == " ^F^f =F=f | ^G4- | ^G=G |]\n"


@pytest.mark.parametrize("seed", range(60))
def test_canonical_abc_is_a_fixed_point_that_sounds_as_its_source(seed):
    [source] = parse_abc(random_abc(seed))
    [again] = parse_abc(source.abc)
    assert (again.abc, again.form) == (source.abc, source.form)
    assert again.to_performance(chords=True) == source.to_performance(chords=True)


@pytest.mark.parametrize("seed", range(20))
def test_writing_out_and_transposing_keep_the_music(seed):
    [source] = parse_abc(random_abc(seed))
    [written] = parse_abc(source.written_out().abc)
    assert written.to_performance() == source.to_performance()
    assert not any(bar.opens or bar.ending for bar in written.bars)
    [moved] = parse_abc(source.transposed(seed - 9).abc)
    assert pitches(moved, chords=False) == [pitch + seed - 9 for pitch in pitches(source)]
    assert (moved.key.tonic_class - source.key.tonic_class) % 12 == (seed - 9) % 12


def test_symbols_move_with_the_tune():
    assert body(tune('"F#m7/C#"F2|', "M:2/4\nL:1/4\nK:D").transposed(1)) == '"Gm7/D" G4 |]\n'


def test_a_lone_upbeat_joins_its_section_when_written_out():
    assert tune("G|:CD|1 EF:|2 GA|]").written_out().form.bars == [3, 2]


def test_similarity_is_the_edit_distance_of_the_canonical_sections():
    music = tune("CD|EF|GA|Bc|dc|BA||CD|EF|GA|Bc|c2|C2||g/a/b/a/|z2||CD|EF|GA|Bc|dc|BA|]")
    texts = plain_abc.section_texts(music.abc)
    assert music.form.similarity == [
        [plain_abc.level(text, other) for other in texts[:at]] for at, text in enumerate(texts)
    ]
    assert music.form.similarity[3][0] == 10


def test_repeat_signs_are_no_part_of_a_sections_text():
    assert tune("|:CD|EF:|CD|EF|]").form.similarity == [[], [10]]


def test_forms_in_letters_and_in_codes():
    letters = read_form("A9A'9B12A9")
    assert (letters.sections, letters.bars) == (4, [9, 9, 12, 9])
    assert letters.levels == [[], [VARIATION], [CONTRAST] * 2, [REPEAT, VARIATION, CONTRAST]]
    codes = read_form("[SECS_3][BARS_8][BARS_4][SIM_3]")
    assert (codes.sections, codes.bars, codes.levels) == (
        3,
        [8, 4],
        [[], [ANY_LEVEL], [range(3, 4), ANY_LEVEL]],
    )


@pytest.mark.parametrize(
    "form",
    ["", "A33", "A0", "ABABABABA", "8A", "AaB", "A+B", "[SECS_9]", "[SIM_3]", "[SECS_1][BARS_2][BARS_2]"],
)
def test_bad_forms(form):
    with pytest.raises(ValueError, match=r"form|section"):
        read_form(form)
