"""Text in the encodings that spreadsheets save."""

import pytest

import bayescrowd as bc

WORDS = {
    "cp1252": ["café", "été", "à revoir", "5 €", "l’eau", "groß", "Übel", "sí", "¿qué?", "ação", "maçã", "é"],  # noqa: RUF001
    "cp1251": ["да", "нет", "кот", "Мария", "не спам", "так", "кіт", "їжак", "Київ", "лінії"],
}
PAIRS = [(page, word) for page, words in WORDS.items() for word in words]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]


def votes_with(word, n_rows=2):
    return "task;worker;label\r\n" + "".join(f"{n};ann;ok\r\n" for n in range(n_rows)) + f"0;bo;{word}\r\n"


@pytest.mark.parametrize(("page", "word"), PAIRS)
def test_one_word_in_a_small_file_reads_right(write, page, word):
    for encoding in (page, *UNICODE):
        votes = bc.read_votes(write(votes_with(word).encode(encoding)))
        assert set(votes.classes) == {"ok", word}
        told = [notice for notice in votes.notices if "Windows-" in notice]
        assert [f"as Windows-{page[2:]}." in notice for notice in told] == [True] * (encoding == page)


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "élevé"), ("cp1251", "собака"), ("utf-8", "ёж")])
def test_one_word_at_the_end_of_a_large_file_reads_right(write, encoding, word):
    assert set(bc.read_votes(write(votes_with(word, 60_000).encode(encoding))).classes) == {"ok", word}


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "żółw"), ("shift_jis", "、猫、・"), ("koi8_r", "кот")])
def test_a_named_encoding_holds_for_the_files_that_are_not_unicode(write, encoding, word):
    path, gold = write(votes_with(word).encode(encoding)), write(f"task,label\n1,{word}\n".encode(), "gold.csv")
    votes = bc.read_votes(path, encoding=encoding, gold=gold)
    assert (set(votes.classes), votes.gold[1]) == ({"ok", word}, word)


@pytest.mark.parametrize(("page", "word"), [("cp1252", "café"), ("cp1251", "собака")])
def test_files_joined_from_two_encodings_are_refused(write, page, word):
    near, far = votes_with(word), votes_with(word) + "1,bo,ok\n" * 30_000
    with pytest.raises(bc.DataError, match="mixes encodings"):
        bc.read_votes(write(far.encode(page) + near.encode()))
    with pytest.raises(bc.DataError, match=r"line 30008 of .* is not UTF-8"):
        bc.read_votes(write(far.encode() + near.encode(page)))
