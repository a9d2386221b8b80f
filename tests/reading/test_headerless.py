"""Tables with no header: what is taken, and what the user is told."""

import json
import logging

import pytest

import equitok
from corpus_files import records, texts, to_tokenize
from equitok.reading.jsonl import BROKEN

COUNTS = {"water": 9000, "river": 800, "text": 70, "total": 6, "zinc": 1}
SENTENCES = ["A sentence.", '"Yes," he said, twice.', "And the last one"]
CHINESE = ["他在看书。", "我们明天去北京。", "你好吗？"]


@pytest.fixture
def saved(tmp_path, caplog):
    caplog.set_level(logging.INFO, "equitok")

    def save(content, name="a.txt"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def listed(shape, counts=COUNTS):
    return "".join(shape.format(id=i, word=w, count=c) + "\n" for i, (w, c) in enumerate(counts.items(), 1))


def counts_in(path, **settings):
    found = records(path, **settings)
    assert all(record["is_word"] and record["text"] is not None for record in found)
    return {record["text"]: record["weight"] for record in found if record["text"]}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.txt", "{word} {count}"),
        ("a.txt", "{count:7} {word}"),
        ("a.txt", "{count}\t{word}"),
        ("a.txt", "{id}\t{word}\t{count}"),
        ("a.txt", "{id} {word} {count}"),
        ("a.txt", "{word};{count}"),
        ("a.tsv", "{word}\t{count}"),
        ("a.tsv", "{id}\t{word}\t{count}"),
    ],
)
@pytest.mark.parametrize("total", ["", "Total"])
def test_a_frequency_list_gives_its_counts_and_says_so(saved, caplog, name, shape, total):
    path = saved(listed(shape, COUNTS | ({total: sum(COUNTS.values())} if total else {})), name)
    assert counts_in(path) == COUNTS
    assert "format=text" in caplog.text
    assert not total or repr(total) in caplog.text or total in caplog.text.partition("leaving out")[2]
    assert counts_in(path, format="counts") == COUNTS
    assert texts(path, format="text") == path.read_text().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "My list\nWord\tFrequency\n" + listed("{word}\t{count}")),
        ("a.tsv", "Rank\tWord\tFreq\n" + listed("{id}\t{word}\t{count}")),
        ("a.txt", "Grand Total\t9877\n" + listed("{word}\t{count}")),
        ("a.csv", "word,count\n" + listed("{word},{count}") + "Total,9877\n,\n"),
        ("a.csv", listed('"{word}",{count}')),
    ],
)
def test_a_header_its_titles_and_an_exact_total_are_not_words(saved, name, content):
    assert counts_in(saved(content, name)) == COUNTS


@pytest.mark.parametrize(
    "content",
    [
        "The words of a long story.\n" + listed("{word}\t{count}"),
        listed("{word}\t{count}") + "Yhteensä\t9877\n",
        listed("{word}\t{count}") + "TOTAL:\t12000\n",
    ],
)
def test_a_row_that_may_be_a_title_or_a_total_is_left_out_only_by_setting(saved, content):
    with pytest.raises(equitok.EquitokError, match="format=counts"):
        records(saved(content))
    assert counts_in(saved(content), format="counts") == COUNTS


def test_no_count_is_misread(saved):
    content = listed("{word} {count}", {f"w{n}": 99 - n for n in range(50)} | {"a": "n/a", "New York": 1})
    assert [record["text"] for record in records(saved(content, "a.counts"))[-3:]] == ["w49", None, "New York"]
    found = records(saved("word;count\na;9.0\n  \nb;9.000\n", "a.csv"))
    assert [(record["text"], record["weight"]) for record in found] == [("a", 9), ("", 0), (None, 1)]


def test_the_word_total_is_kept_where_it_is_no_sum(saved):
    for counts in ({"a": 9, "b": 5, "total": 2}, {"total": 90, "a": 9, "b": 5}, {"a": 10, "b": 5, "c": 3, "d": 2}):
        assert counts_in(saved(listed("{word}\t{count}", counts))) == counts


@pytest.mark.parametrize("sentences", [SENTENCES, CHINESE, ["water", "river", "zinc"]])
@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_ids_that_rise_by_one_before_a_tab_are_dropped(saved, caplog, sentences, name):
    path = saved(listed("{id}\t{word}", dict.fromkeys(sentences)), name)
    assert texts(path) == [f"{sentence}\n" for sentence in sentences]
    assert "format=text" in caplog.text


def test_numbered_lines_lose_only_their_ids(saved):
    lines = [f'"Line {n}"' for n in range(400)] + ["a\tb"]
    path = saved(listed("{id}\t{word}", dict.fromkeys(lines)) + "no id\there\n")
    assert texts(path, partitions=3) == [f"{line}\n" for line in [*lines, "no id\there"]]


AMBIGUOUS = [
    *(
        listed(shape, dict(zip(sentences, [900, 12, 47], strict=True)))
        for sentences in (SENTENCES, CHINESE)
        for shape in ("{count}\t{word}", "{word}\t{count}", "{id}\teng\t{word}")
    ),
    "900 他在看书。\n12 你好吗？\n",
    "Wren\t1914\nHolt\t1927\nAsh\t1989\n",
    "好吃\t1\n难吃\t0\n不错\t1\n",
    "3\twater\n7\triver\n20\tzinc\n",
    "the\t7\nof\t8\nand\t9\n",
    "ราคาวันนี้ 25\nอายุของเขา 40\nห้องเลขที่ 7\n",
    listed("{word}\t{count}", {f"w{n}": 3 * n + 1 for n in range(30)}),
    listed("{word}\t{count}", {f"w{n}": n % 5 + 1 for n in range(30)}),
    listed("{count} {word}", {f"town{n}": 10_000 + n * 7919 % 9000 for n in range(30)}),
    "90\twater\t9\n12\triver\t5\n47\tzinc\t2\n",
    "water\t90\nriver\t8\nAnd then some prose.\nzinc\t1\n",
]


@pytest.mark.parametrize("content", AMBIGUOUS)
def test_any_other_column_of_numbers_stops_training_and_is_tokenized_whole(saved, content):
    with pytest.raises(equitok.EquitokError, match=r"a\.txt .*text_field=N.*format=counts.*format=text"):
        records(saved(content))
    with pytest.raises(equitok.EquitokError, match=r"a\.tsv .*format=counts"):
        records(saved(content, "a.tsv"))
    assert texts(saved(content), format="text") == content.splitlines(keepends=True)
    assert [record["text"] for record in to_tokenize(saved(content))] == content.splitlines()


def test_two_columns_of_text_are_read_whole_with_a_warning(saved, caplog):
    assert texts(saved("Good day.\tGuten Tag.\nThank you.\tDanke sehr.\n"))[0] == "Good day.\tGuten Tag.\n"
    assert "text_field=N" in caplog.text


@pytest.mark.parametrize(
    "prose",
    [
        "It was 1999\nand then it was not.\n",
        "1,000 people came\n2,000 people left\n",
        "3 men came in\n2 went out again\n",
        "def f():\n\treturn 1\n\treturn 2\n",
        "Chapter 1\nChapter 2\nChapter 3\n",
        "1,A first one\n2,A second one\n3,A third one\n",
        "1914\tThe wall was built.\n",
        "text,please\nand then some prose.\nMore, and more.\nThe end\n",
        "one, two\nthree, four\nfive, six\n",
    ],
)
def test_prose_is_left_alone(saved, caplog, prose):
    assert texts(saved(prose)) == prose.splitlines(keepends=True)
    assert caplog.messages == []


@pytest.mark.parametrize(("name", "mark"), [("a.txt", "\t"), ("a", ";"), ("a.tsv", "\t"), ("a.csv", ",")])
@pytest.mark.parametrize("column", [2, "2"])
def test_a_number_as_text_field_takes_that_column_of_every_row(saved, caplog, name, mark, column):
    path = saved(f"1{mark}text{mark}9\n2{mark}b c{mark}8\n3{mark}d{mark}7\n", name)
    assert texts(path, text_field=column) == ["text\n", "b c\n", "d\n"]
    assert caplog.messages == []
    assert counts_in(path, text_field=column, format="counts") == {"text": 9, "b c": 8, "d": 7}
    for absent in (0, 4):
        with pytest.raises(equitok.EquitokError, match=rf"no field '{absent}' \(found: 1, 2, 3\)"):
            records(path, text_field=absent)


def test_a_number_as_text_field_leaves_files_with_names_or_no_columns_readable(saved, caplog):
    assert texts(saved('{"text": "a", "id": 1}\n', "a.jsonl"), text_field=2) == ["a\n"]
    assert texts(saved(",0,1\n0,a,b\n", "pandas.csv"), text_field=1) == ["b\n"]
    assert texts(saved("a, b\nc\n"), text_field=2) == ["a, b\n", "c\n"]
    assert "has no columns" in caplog.text


def test_the_language_may_be_a_column_too(saved):
    found = records(saved("1\ten\ta b\n2\tar\tc d\n"), lang=None, text_field=3, lang_field=2)
    assert {record["lang"]: record["text"] for record in found} == {"en": "a b\n", "ar": "c d\n"}


def test_an_ambiguous_file_stops_a_run_even_if_it_is_not_the_largest(saved, tmp_path):
    saved("Plain prose.\n" * 90, "large.txt")
    saved(AMBIGUOUS[0], "small.txt")
    with pytest.raises(equitok.EquitokError, match=r"small\.txt has no header"):
        equitok.train({"en": tmp_path}, "plain", num_merges=1)


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize(
    ("name", "header", "row"), [("a.csv", "body,text\n", "words,\n"), ("a.jsonl", "", '{"body": "a", "text": " "}\n')]
)
def test_a_blank_text_field_is_named(saved, name, header, row, rows):
    with pytest.raises(equitok.EquitokError, match=rf"No text in en: .*{name}: the field 'text' is blank.*text_field="):
        equitok.train({"en": saved(header + row * rows, name)}, "plain", num_merges=1)


@pytest.mark.parametrize(("name", "mark"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_a_cell_that_says_text_does_not_make_titles_of_the_rows_above(saved, name, mark):
    path = saved("water,Wasser\nriver,Fluss\ntext,Text\nzinc,Zink\n".replace(",", mark), name)
    with pytest.raises(equitok.EquitokError, match="If it has no header"):
        records(path)
    assert texts(path, text_field=1) == ["water\n", "river\n", "text\n", "zinc\n"]
    assert texts(saved("Source,Ours\n\nnote,text\na,b\n".replace(",", mark), name)) == ["b\n"]


def test_rows_above_the_word_text_in_one_column_are_titles_only_before_an_empty_row(tmp_path):
    (tmp_path / "a.csv").write_text("some\nwords\ntext\nmore\n")
    with pytest.raises(equitok.EquitokError, match=r"a.csv:3 may be a header.*text_field=N"):
        texts(tmp_path / "a.csv")
    assert texts(tmp_path / "a.csv", text_field="1") == ["some\n", "words\n", "text\n", "more\n"]
    (tmp_path / "b.csv").write_text("My export\n\ntext\nmore\n")
    assert texts(tmp_path / "b.csv") == ["more\n"]


def test_words_without_spaces_are_counts_if_they_fall_or_have_a_header(saved):
    counts = {"น้ำ": 900, "ข้าว": 80, "ปลา": 7}
    assert counts_in(saved(listed("{word} {count}", counts))) == counts
    assert counts_in(saved("Word\tCount\n" + listed("{word}\t{count}", dict(reversed(counts.items()))))) == counts


@pytest.mark.parametrize(
    "content",
    [
        "Send it now,Text\nCall me back,Call\nSee you soon,Text\nGood night,Call\n",
        'Call me back,\n"Fine, thanks",call\nSend it now,text\nSee you soon,mail\n',
    ],
)
def test_sentences_that_have_the_label_text_are_not_lost(saved, content):
    with pytest.raises(equitok.EquitokError, match="text_field=N"):
        records(saved(content, "a.csv"))
    assert len(texts(saved(content, "a.csv"), text_field=1)) == 4


@pytest.mark.parametrize("numbers", [{"Good food.": 1, "Bad food.": 0}, {"a": 0, "b": 1, "c": 2}])
def test_an_object_of_labels_or_ids_is_not_taken_for_counts(saved, numbers):
    with pytest.raises(equitok.EquitokError, match=r"a\.json .*format=counts"):
        records(saved(json.dumps(numbers), "a.json"))


def test_an_object_of_numbers_beside_documents_is_counts_only_if_its_name_says_so(saved, tmp_path):
    counts = {"ሰላምታዎች": 900, "documents": 5}
    path = saved(json.dumps(counts), "stats.json")
    assert counts_in(path) == counts
    saved("Plain prose.\n" * 90)
    with pytest.raises(equitok.EquitokError, match=r"stats\.json is an object of numbers"):
        records(tmp_path)
    path.rename(tmp_path / "stats.counts")
    assert {record["text"]: record["weight"] for record in records(tmp_path) if record["is_word"]} == counts


def test_a_column_name_with_a_space_leaves_a_header_a_header(saved):
    assert texts(saved("text,source name\n你好,a\n再见,b\n", "a.csv")) == ["你好\n", "再见\n"]


def test_an_object_of_counts_with_a_bad_escape_gets_a_clear_error(saved):
    content = '{"a\\uZZZZ": 5, "b": 3}'
    with pytest.raises(equitok.EquitokError, match=r"a\.json is an object of numbers"):
        records(saved(content, "a.json"))
    assert [record["reason"] for record in records(saved(content, "a.counts"))] == [BROKEN]
