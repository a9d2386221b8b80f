import json
import shutil
from dataclasses import replace

import pytest
import tokenizers

import piece_models
import specimens
from equitok import EquitokError, Tokenizer, exports, formats
from equitok.formats.chat import ChatTemplate
from equitok.formats.triefile import TrieFile
from equitok.model.definition import Definition
from equitok.model.vocabulary import Vocabulary
from specimens import HARD, KINDS


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(specimens.folder("codes"), tmp_path / "folder")


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_reads_back_as_the_same_definition(kind, tmp_path):
    definition, folder = specimens.definition(kind), specimens.folder(kind)
    exports.export(definition, "json", tmp_path / "one.json")
    for source in (folder, folder / "tokenizer.json", folder / "tokenizer.trie", tmp_path / "one.json"):
        assert formats.read_definition(source) == definition
        assert Tokenizer.load(source).encode(HARD, True) == specimens.tokenizer(kind).encode(HARD, True)
    Tokenizer.load(tmp_path / "one.json").save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(folder)


def _specials_first(kind):
    old = specimens.definition(kind)
    merges = [(left + 1, right + 1) for left, right in old.vocabulary.merges]
    vocabulary = Vocabulary([b"", *filter(None, old.vocabulary.tokens)], merges)
    return Definition(old.scheme, vocabulary, old.matching, {"<s>": 0})


def test_special_tokens_may_come_first_except_with_longest_match(tmp_path):
    formats.write_folder(_specials_first("plain"), tmp_path)
    ids = Tokenizer.load(tmp_path).encode("<s>" + HARD, allow_special=True)
    assert ids[0] == 0
    assert ids == specimens.Oracle(tmp_path).encode("<s>" + HARD, allow_special=True)
    with pytest.raises(EquitokError, match="specials_first"):
        formats.write_folder(_specials_first("longest"), tmp_path)


def test_an_extended_base_keeps_its_ids_added_tokens_post_processor_and_rule(tmp_path):
    formats.write_folder(replace(specimens.definition("qwen2"), add_bos=True), tmp_path / "base")
    base = formats.read_definition(tmp_path / "base")
    vocabulary = base.vocabulary.copy()
    new = vocabulary.merge(vocabulary.ids[b"q"], vocabulary.ids[b"q"])
    formats.write_folder(replace(base, vocabulary=vocabulary), tmp_path / "more")
    before, after = (specimens.Oracle(tmp_path / name) for name in ("base", "more"))
    assert after.encode(HARD, allow_special=True) == before.encode(HARD, allow_special=True)
    assert after.encode("qq") == [base.specials["<|bos|>"], new]


def test_files_that_equitok_did_not_write_stay(tmp_path):
    (tmp_path / "vocab.json").write_text("{}")
    for name in ("", "vocab.json"):
        with pytest.raises(EquitokError, match="stays"):
            specimens.tokenizer("plain").save(tmp_path / name)
    assert contents(tmp_path) == {"vocab.json": b"{}"}


def test_saving_does_not_take_a_folders_config_for_an_export(folder):
    before = contents(folder)
    with pytest.raises(EquitokError, match="stays"):
        Tokenizer.load(folder).save(folder / "tokenizer_config.json")
    assert contents(folder) == before


def test_saving_over_another_tokenizer_leaves_none_of_its_files(folder):
    specimens.tokenizer("plain").save(folder)
    assert contents(folder) == contents(specimens.folder("plain"))


def test_a_template_that_was_put_beside_the_trie_counts_and_survives_saving(folder):
    (folder / "chat_template.jinja").write_text("mine")
    Tokenizer.load(folder).save(folder)
    assert (folder / "chat_template.jinja").read_text() == formats.read_definition(folder).chat_template == "mine"


def test_the_fidel_rewriter_is_in_the_stock_file_unless_a_special_token_needs_shielding(tmp_path):
    ours, alone = specimens.tokenizer("fidel"), tmp_path / "alone.json"
    shutil.copy(specimens.folder("fidel") / "tokenizer.json", alone)
    assert Tokenizer.load(alone).definition.scheme == ours.definition.scheme
    assert ours.rewriter.rewrite_text(HARD) == ours.rewriter.restore_text(HARD) == HARD
    assert tokenizers.Tokenizer.from_file(str(alone)).encode(HARD).ids == ours.encode(HARD, True)

    shielding = Tokenizer.from_definition(ours.definition.with_specials(["<ሉ>"]))
    shielding.save(tmp_path / "shielding")
    assert (tmp_path / "shielding/morf_map.json").exists()
    assert specimens.Oracle(tmp_path / "shielding").encode("ሉ<ሉ>") == shielding.encode("ሉ<ሉ>")


def test_an_edited_tokenizer_json_wins_over_the_trie(folder):
    stock = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    stock.add_special_tokens(["<|new|>"])
    stock.save(str(folder / "tokenizer.json"))
    assert Tokenizer.load(folder).encode("<|new|>", allow_special=True) == [stock.token_to_id("<|new|>")]


def test_the_trie_alone_is_enough_and_so_is_the_rest(folder):
    expected = specimens.tokenizer("codes").encode(HARD, True)
    (folder.parent / "alone").mkdir()
    shutil.move(folder / "tokenizer.trie", folder.parent / "alone")
    assert Tokenizer.load(folder.parent / "alone").encode(HARD, True) == expected
    assert Tokenizer.load(folder).encode(HARD, True) == expected
    (folder / "morf_map.json").unlink()
    with pytest.raises(FileNotFoundError, match=r"morf_map\.json"):
        Tokenizer.load(folder)


def test_damage_to_any_byte_of_the_trie_is_noticed(folder):
    image = bytearray((folder / "tokenizer.trie").read_bytes())
    for at in [*range(1200), *range(1200, len(image), 7), len(image) - 1]:
        image[at] ^= 1 << at % 8
        with pytest.raises(EquitokError, match=r"not a trie file|version|truncated|checksum"):
            TrieFile(bytes(image))
        image[at] ^= 1 << at % 8


@pytest.mark.parametrize("size", [0, 7, 100, 5000, -1])
def test_a_truncated_trie_gets_a_clear_error(folder, size):
    (folder / "tokenizer.trie").write_bytes((folder / "tokenizer.trie").read_bytes()[:size])
    with pytest.raises(EquitokError, match=r"tokenizer\.trie: it is (not a trie|truncated).*delete it"):
        Tokenizer.load(folder)


def test_a_later_format_version_is_refused(tmp_path):
    (tmp_path / "one.json").write_text('{"equitok": {"version": 2}}')
    with pytest.raises(EquitokError, match="Upgrade"):
        Tokenizer.load(tmp_path / "one.json")


def test_a_missing_tokenizer_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(FileNotFoundError, match=str(path)):
            Tokenizer.load(path)


@pytest.mark.parametrize(
    ("where", "value", "named"),
    [
        (("model", "vocab", "twin"), 0, "distinct"),
        (("model", "merges", 0), ["q", "q"], "not in the vocabulary"),
        (("model",), None, "well-formed"),
        (("pre_tokenizer", "pretokenizers", 0, "pattern"), {"Regex": "((a{999}){999}){999}"}, "repeats too much"),
        (("normalizer",), {"type": "Replace", "pattern": {"Regex": "a{999999}"}, "content": ""}, "repeats too much"),
        (("normalizer",), {"type": "Unheard"}, "does not load it"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, where, value, named):
    document = parent = json.loads((specimens.folder("plain") / "tokenizer.json").read_bytes())
    for key in where[:-1]:
        parent = parent[key]
    parent[where[-1]] = value
    (tmp_path / "other.json").write_text(json.dumps(document))
    with pytest.raises(EquitokError, match=named):
        Tokenizer.load(tmp_path / "other.json")


def test_a_tokenizer_model_is_rewritten_for_the_same_steps_and_removed_for_others(tmp_path):
    Tokenizer.from_definition(piece_models.definition("bpe")).save(tmp_path)
    Tokenizer.from_definition(piece_models.with_merge_list()).save(tmp_path)
    assert (tmp_path / "tokenizer.model").exists()
    specimens.tokenizer("unigram").save(tmp_path)
    assert not (tmp_path / "tokenizer.model").exists()


def test_a_named_template_in_its_own_file_is_used_and_survives_saving(folder):
    (folder / "chat_template.jinja").write_text("plain")
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates" / "tool_use.jinja").write_text("{{ tools | length }} tool")
    Tokenizer.load(folder).save(folder)
    template = ChatTemplate(Tokenizer.load(folder).definition)
    assert [template.render([], tools).text for tools in (None, [{}])] == ["plain", "1 tool"]
