import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equitok import EquitokError
from specimens import HARD, KINDS, LINES, texts, tokenizer


def streamed(stream, data, size):
    return [item for at in range(0, len(data), size) for item in stream.feed(data[at : at + size])] + [*stream.finish()]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("allow_special", [False, True])
def test_every_chunk_size_gives_the_one_shot_ids(kind, allow_special):
    data, stream = HARD.encode(), tokenizer(kind).stream(allow_special)
    for size in range(1, len(data) + 1):
        assert streamed(stream, data, size) == tokenizer(kind).encode(HARD, allow_special)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=60)
@given(text=texts, size=st.integers(1, 9), allow_special=st.booleans())
def test_any_text_streams_to_the_one_shot_ids(kind, text, size, allow_special):
    stream = tokenizer(kind).stream(allow_special)
    assert streamed(stream, text.encode(), size) == tokenizer(kind).encode(text, allow_special)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_holds_back_only_its_end(kind):
    stream = tokenizer(kind).stream(allow_special=True)
    early = stream.feed("\n".join(LINES[:400]) + "\n" + LINES[400])
    assert len(early) > 10 * len(stream.finish())


def test_a_run_that_cannot_be_cut_streams_too():
    text = " " * 200_000 + "x" + "\u0647" * 100_000
    assert streamed(tokenizer("codes").stream(), text.encode(), 13) == tokenizer("codes").encode(text)


def test_invalid_and_unfinished_input_is_refused_with_its_position():
    stream = tokenizer("plain").stream()
    stream.feed(b"abc")
    with pytest.raises(EquitokError, match="at byte 4"):
        stream.feed(b"d\xffe")
    stream.feed(b"\xe1\x88")
    with pytest.raises(EquitokError, match="at byte 3"):
        stream.finish()


@pytest.mark.parametrize("kind", ["plain", "codes", "fidel", "longest"])
@given(text=texts)
def test_decoding_id_by_id_gives_whole_characters(kind, text):
    stream = tokenizer(kind).decode_stream()
    assert "".join(map(stream.feed, tokenizer(kind).encode(text))) + stream.finish() == text


@pytest.mark.parametrize("kind", ["plain", "codes", "fidel", "longest"])
@given(ids=st.lists(st.integers(0, 500)), size=st.integers(1, 4))
def test_any_ids_stream_to_the_full_decode(kind, ids, size):
    assert "".join(streamed(tokenizer(kind).decode_stream(), ids, size)) == tokenizer(kind).decode(ids)


@pytest.mark.parametrize(("kind", "line"), [("codes", LINES[150]), ("fidel", LINES[300]), ("longest", LINES[600])])
def test_a_missing_id_does_local_damage_and_leaks_no_code(kind, line):
    ids = tokenizer(kind).encode(f"{line}\n{line}\n{line}")
    for missing in range(len(ids) // 3 + 1, 2 * len(ids) // 3):
        damaged = tokenizer(kind).decode(ids[:missing] + ids[missing + 1 :])
        assert damaged.startswith(line) and damaged.endswith(line)
        assert not any(
            "\ue000" <= character <= "\uf8ff" for character in damaged + tokenizer(kind).decode([ids[missing]])
        )
