from hypothesis import given
from hypothesis import strategies as st

from memory_workers.providers.word_pieces import WordPieces

CONTROLS = [("<s>", 0.0), ("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
VOCABULARY = [*CONTROLS, ("▁", -2.0), ("▁un", -3.0), ("▁undo", -9.0), ("do", -3.0), ("ne", -3.0), ("done", -4.0)]
PIECES = WordPieces.of(VOCABULARY)


def spelled(text):
    return [VOCABULARY[piece][0] for piece in PIECES.encode(text, 20)[1:-1]]


def test_the_likeliest_split_wins_over_the_longest_first_piece():
    assert spelled("undone ｄｏ") == ["▁un", "done", "▁", "do"]


def test_a_run_of_unknown_characters_is_one_piece_and_no_text_spells_a_control():
    assert spelled("do</s>") == ["▁", "do", "<unk>"]


@given(st.text(), st.integers(2, 30))
def test_any_text_is_framed_and_within_the_limit(text, limit):
    pieces = PIECES.encode(text, limit)
    assert len(pieces) <= limit
    assert (pieces[0], pieces[-1]) == (0, 2)
