"""`equitok encode`, `decode`, `inspect` and `export`."""

import subprocess

import pytest
from click.testing import CliRunner

import runs
import specimens
from equitok import EquitokError, Tokenizer
from equitok.cli import equitok

TEXT = "\ufeff" + "\r\n".join(specimens.LINES * 12) + specimens.HARD


def run(*arguments, **options):
    return CliRunner().invoke(equitok, [*map(str, arguments)], catch_exceptions=False, **options).stdout


@pytest.mark.parametrize("kind", ["plain", "fidel"])
def test_a_file_round_trips_through_a_pipe(kind, tmp_path):
    (tmp_path / "text").write_bytes(TEXT.encode())
    folder = specimens.folder(kind)
    with subprocess.Popen(runs.command("encode", folder, tmp_path / "text"), stdout=subprocess.PIPE) as encode:
        assert subprocess.check_output(runs.command("decode", folder), stdin=encode.stdout) == TEXT.encode()


@pytest.mark.parametrize("flags", [[], ["--allow-special"]])
def test_encode_prints_the_ids_of_the_whole_text_line_by_line(flags):
    printed = run("encode", specimens.folder("codes"), *flags, input=TEXT.encode())
    assert [*map(int, printed.split())] == specimens.tokenizer("codes").encode(TEXT, bool(flags))
    assert printed.count("\n") > len(specimens.LINES) * 12
    assert printed.endswith("\n") and " \n" not in printed


def test_empty_input_gives_empty_output():
    assert (
        run("encode", specimens.folder("plain"), input="") == run("decode", specimens.folder("plain"), input="") == ""
    )


def test_decode_takes_a_json_list_and_can_skip_specials():
    ids = specimens.tokenizer("plain").encode("work", eos=True)
    assert run("decode", specimens.folder("plain"), "--skip-special", input=str(ids)) == "work"


@pytest.mark.parametrize(
    ("ids", "cause"), [("1 x", "'x' is not"), ("-1", "not an id"), ("9" * 5000, "not an id"), ("99999", "range")]
)
def test_decode_names_what_is_not_an_id(ids, cause):
    with pytest.raises(EquitokError, match=cause):
        run("decode", specimens.folder("plain"), input=ids)


def test_inspect_shows_readable_coloured_tokens_with_their_ids():
    text, tokenizer = "ቤት 😀\x1b", specimens.tokenizer("fidel")
    shown = run("inspect", specimens.folder("fidel"), text)
    assert shown.startswith("ቤት 😀\\x1b\n")
    assert " ".join(map(str, tokenizer.encode("😀"))) + '  "😀"' in shown
    assert "\x1b[48;5;" in run("inspect", specimens.folder("fidel"), text, "--color")


def test_an_exported_file_stands_in_for_the_run(tmp_path):
    run("export", specimens.folder("longest"), "--format=json", "--out", tmp_path / "one.json")
    assert Tokenizer.load(tmp_path / "one.json").definition == specimens.definition("longest")
