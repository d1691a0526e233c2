from hypothesis import given, settings
from hypothesis import strategies as st

from parsingdst.parsers.embedded.windows import select_context, split_windows
from parsingdst.parsers.embedded.word_embeddings import split_words, tokenize_word


@settings(derandomize=True, max_examples=50)
@given(st.text(st.sampled_from("ab1 .\n*é😀"), max_size=300))
def test_split_windows_yields_every_word_once(text):
    windows = list(split_windows(text, 16))
    assert [word for window in windows for word in window] == split_words(text)
    assert all(sum(len(tokenize_word(word.text)) for word in window) <= 16 for window in windows)


def test_split_windows_prefers_a_line_break():
    text = "one two three four five\nsix seven eight nine ten"
    assert [window[-1].text for window in split_windows(text, 8)] == ["five", "ten"]


def test_select_context_keeps_a_question_before_a_long_disclaimer():
    filler = "Calls may be recorded, see example.com/terms?page=2 for details. " * 20
    words = [word.text for word in select_context(f"{filler}Do you need parking? {filler}")]
    assert "do you need parking ?" in " ".join(words)
