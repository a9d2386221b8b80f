"""What holds for every format."""

import pytest

import equitok
import piece_models
import specimens
from equitok import EquitokError, Tokenizer, cli, exports
from equitok.model.definition import Definition


def tokenizer(kind, size=700):
    if kind == "sentencepiece":
        return Tokenizer.from_definition(piece_models.definition("bpe", size))
    plain = specimens.definition("plain")
    return Tokenizer.from_definition(Definition(plain.scheme, plain.vocabulary.select(range(size))))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


each_format = pytest.mark.parametrize("kind", exports.FORMATS)


@each_format
def test_an_earlier_export_is_replaced(kind, tmp_path):
    equitok.export(tokenizer(kind, 500), kind, tmp_path / "tok")
    smaller = contents(tmp_path)
    written = equitok.export(tokenizer(kind), kind, tmp_path / "tok")
    assert written == sorted(map(str, tmp_path.iterdir()))
    assert len(contents(tmp_path)["tok"]) > len(smaller["tok"])


@each_format
@pytest.mark.parametrize("content", [b"", b"\nmy\nnotes 1\n", b'{"equitok": {"version": 1}}'])
def test_another_file_of_that_name_stays(kind, content, tmp_path):
    (tmp_path / "tok").write_bytes(content)
    with pytest.raises(EquitokError, match="tok exists"):
        equitok.export(tokenizer(kind), kind, tmp_path / "tok")
    assert contents(tmp_path) == {"tok": content}


def test_tiktokens_second_file_never_replaces_a_json_export(tmp_path):
    equitok.export(tokenizer("json"), "json", tmp_path / "tok.json")
    before = contents(tmp_path)
    with pytest.raises(EquitokError, match=r"tok\.json exists"):
        equitok.export(tokenizer("json"), "tiktoken", tmp_path / "tok")
    for kind, out in (("tiktoken", "tok"), ("json", "tok.json")):
        with pytest.raises(EquitokError, match="overlaps the input"):
            equitok.export(tmp_path / "tok.json", kind, tmp_path / out)
    assert contents(tmp_path) == before


@each_format
def test_the_command_writes_the_same_files_to_a_uri(kind, s3, tmp_path):
    tokenizer(kind).save(tmp_path / "run")
    for out in (str(tmp_path / "local" / "tok"), s3.uri("remote/tok"), s3.uri("remote/tok")):
        cli.equitok.main(["export", str(tmp_path / "run"), "--format", kind, "--out", out], standalone_mode=False)
    assert contents(s3.download("remote", tmp_path / "copy")) == contents(tmp_path / "local")


def test_an_unknown_format_and_a_folder_are_named(tmp_path):
    with pytest.raises(EquitokError, match=r"no export format 'onnx'\. Use one of gguf, json"):
        equitok.export(tokenizer("json"), "onnx", tmp_path / "tok")
    with pytest.raises(EquitokError, match="is a folder"):
        equitok.export(tokenizer("json"), "json", tmp_path)
