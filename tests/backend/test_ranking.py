import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from equitok.backend.local import LocalBackend
from equitok.backend.ranking import top_words
from equitok.settings import Settings
from equitok.text.batches import WORDS

_COUNTS = st.integers(1, 3) | st.integers(1000, 1030)
_TABLES = st.dictionaries(st.tuples(st.sampled_from("xyz"), st.text("abé", max_size=4)), _COUNTS, max_size=60)


@given(_TABLES, st.integers(1, 12), st.integers(1, 4))
def test_each_language_gets_its_most_frequent_words_and_ties_go_by_bytes(counts, limit, partitions):
    rows = [{"lang": lang, "word": word, "count": count} for (lang, word), count in counts.items()]
    top = top_words(LocalBackend(None, Settings()).scatter(pa.Table.from_pylist(rows, WORDS), partitions), limit)

    def ranked(rows):
        return sorted(rows, key=lambda row: (-row["count"], row["word"].encode()))

    for lang in "xyz":
        assert ranked(top[lang].to_pylist()) == ranked(row for row in rows if row["lang"] == lang)[:limit]
