"""Text in the encodings that spreadsheets save."""

import pytest

import bayescrowd as bc

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]
CROWDS = [
    ("cp1252", ["José", "Zoë"], ["café", "thé"]),
    ("cp1252", ["ann", "bo"], ["négatif", "élevé"]),
    ("cp1252", ["Jürgen", "Björn"], ["groß", "klein"]),
    ("cp1252", ["ann", "bo"], ["sí", "no"]),
    ("cp1252", ["João", "Ana"], ["não", "sim"]),
    ("cp1251", ["w0", "w1"], ["да", "нет"]),
    ("cp1251", ["Иван", "Анна"], ["1", "x"]),
    ("cp1251", ["Олена", "Євген"], ["кіт", "їжак"]),
]


def votes_of(workers, labels, n_tasks=3):
    rows = (f"{n};{worker};{labels[(n + w) % 2]}\r\n" for n in range(n_tasks) for w, worker in enumerate(workers))
    return "task;worker;label\r\n" + "".join(rows)


@pytest.mark.parametrize("n_tasks", [3, 500])
@pytest.mark.parametrize(("page", "workers", "labels"), CROWDS)
def test_what_spreadsheets_save_reads_right(write, page, workers, labels, n_tasks):
    for encoding in (page, *UNICODE):
        votes = bc.read_votes(write(votes_of(workers, labels, n_tasks).encode(encoding)))
        assert (set(votes.workers), set(votes.classes)) == (set(workers), set(labels))
        told = [notice for notice in votes.notices if "Windows-" in notice]
        assert [f"as Windows-{page[2:]}." in notice for notice in told] == [True] * (encoding == page)


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "élevé"), ("utf-8", "ёж"), ("utf-8", "5 €")])
@pytest.mark.parametrize("n_tasks", [2, 30_000])
def test_one_word_at_the_end_of_a_file_reads_right(write, encoding, word, n_tasks):
    text = votes_of(["ann", "bo"], ["x", "y"], n_tasks) + f"0;cy;{word}\r\n"
    assert set(bc.read_votes(write(text.encode(encoding))).classes) == {"x", "y", word}


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1250", "żółw"), ("shift_jis", "、猫、・"), ("koi8_r", "кот"), ("latin-1", "é")]
)
def test_a_named_encoding_holds_for_the_files_that_are_not_unicode(write, encoding, word):
    path = write(votes_of(["ann", "bo"], ["ok", word]).encode(encoding))
    votes = bc.read_votes(path, encoding=encoding, gold=write(f"task,label\n1,{word}\n".encode(), "gold.csv"))
    assert (set(votes.classes), votes.gold[1]) == ({"ok", word}, word)
