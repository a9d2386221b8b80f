"""A setting is applied or refused, and one that came from the recipe is never blamed."""

import json
import logging
import typing
from pathlib import Path

import pytest

import equitok
import prose
import runs
from equitok import EquitokError
from equitok.settings import Settings, needs, recipes
from equitok.settings.merges import HOW_TO_RUN

CHANGE_NO_RESULT = {*HOW_TO_RUN, "partitions", "count_memory_mb"}

# A value for every other setting. One that is missing here fails the test, unless it is a switch, which is flipped.
EXAMPLES = {
    "format": "text",
    "text_field": "other",
    "lang_field": "tongue",
    "document": "paragraph",
    "encoding": "cp1252",
    "invalid_utf8": "replace",
    "quoting": "none",
    "max_document_bytes": 20,
    "read_limit": 10,
    "max_rejected": 0,
    "scripts": {"en": "Greek"},
    "sample": "balanced",
    "sample_chars": 3000,
    "sample_documents": 50,
    "seed": 1,
    "share": {"en": 0.01},
    "max_word_bytes": 16,
    "min_word_count": 3,
    "keep_preprocessed": False,
    "normalizer": "armenian",
    "rewriter": "syllables",
    "digits": "runs",
    "split_pattern": r"\S+",
    "extra_letters": "՛",
    "character_coverage": 1,
    "min_stem_length": 3,
    "names": "words.txt",
    "mined_phrases": 5,
    "max_phrase_words": 4,
    "phrase_file": "phrases.json",
    "morphemes": "guide",
    "boundary_source": "morfessor",
    "boundaries": {"en": "off"},
    "truth": "words.txt",
    "codes": 9,
    "morfessor_words": 50,
    "dampening": "log",
    "corpus_weight": 0.1,
    "morph_types": 60,
    "vocab_size": 301,
    "num_merges": 5,
    "algorithm": "repair",
    "phrases": 20,
    "min_frequency": 500,
    "max_token_bytes": 2,
    "required_tokens": ["zebra"],
    "min_uses": 50,
    "required_tokens_file": "words.txt",
    "forbidden_tokens": ["a"],
    "guided_merges": 9,
    "guided_part": 1,
    "parity": "chars",
    "dev": {"en": "dev.txt"},
    "vocab_share": {"am": 0.9},
    "parity_ratio": {"en": 3},
    "parity_start": 1,
    "parity_window": 4,
    "parity_window_factor": 1,
    "base": "base",
    "keep_ascii": True,
    "boundary_weight": 5,
    "special_tokens": ["<s>"],
    "roles": {"bos": "<s>"},
    "chat_template": "{{ messages }}",
    "added_tokens": ["<b>"],
    "reserved": 3,
    "pad_to_multiple": 64,
    "runtimes": ["sentencepiece"],
    "test": {"en": "dev.txt"},
    "gold": {"en": "gold.tsv"},
    "baselines": ["base"],
    "compare_sizes": [290],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    english = [*prose.lines("en", 150), "", "twice", "twice", "é՛é " + "z" * 20]
    (folder / "en").mkdir()
    (folder / "en/a.txt").write_bytes("\n".join(english).encode() + b"\nbad \xff\n")
    (folder / "en/b.txt").write_text("\n".join(prose.lines("en", 20, seed=2)))
    (folder / "am.csv").write_text("text,other\n" + "".join(f'"{line}",x\n' for line in prose.lines("am", 60)))
    (folder / "dev.txt").write_text("\n".join(prose.lines("en", 10, seed=1)))
    (folder / "words.txt").write_text("zebra\ning\n")
    (folder / "phrases.json").write_text('{"a b": 3}')
    (folder / "gold.tsv").write_text("working\twork ing\n")
    equitok.train({"en": prose.lines("en", 20)}, "plain", folder / "base", vocab_size=270)
    return folder


def outcome(out, **settings):
    """All that a user can see of a run, apart from its settings and timings."""
    size = {} if "num_merges" in settings else {"vocab_size": 300}
    equitok.train({"en": Path("en"), "am": Path("am.csv")}, "plain", out, **size | settings)
    report, manifest = json.loads((out / "report/report.json").read_bytes()), runs.manifest(out)
    report.pop("stage_seconds")
    counts = manifest["stages"]["sample"]["languages"], manifest["stages"]["count"]["words"]
    return runs.tokenizer_files(out), report, manifest["records"], counts, list(manifest["stages"])


def test_every_setting_is_applied_or_refused(folder, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(folder)
    usual, ignored = outcome(tmp_path), []
    assert outcome(tmp_path / "again") == usual
    for name in sorted(Settings.model_fields.keys() - CHANGE_NO_RESULT):
        default = Settings.model_fields[name].default
        caplog.clear()
        try:
            with caplog.at_level(logging.WARNING, "equitok"):
                same = (
                    outcome(tmp_path, **{name: not default if isinstance(default, bool) else EXAMPLES[name]}) == usual
                )
        except EquitokError as error:
            assert "cannot be" not in str(error), f"{name} has a bad example"
            continue
        if same and name not in caplog.text:
            ignored.append(name)
    # The seed orders the documents, and this corpus is so small that the report's excerpt has them all.
    assert ignored == ["seed"]


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("plain", {"mined_phrases": 5}),
        ("plain", {"parity": "off", "share": {"ar": 2}}),
        ("plain", {"parity": "chars", "share": {"ar": 2}}),
        ("balanced", {"morphemes": "off", "guided_part": 0.2}),
        ("balanced", {"parity_window": 5}),
        ("balanced", {"boundary_source": "affixes", "dampening": "log"}),
        ("balanced", {"engine": "driver", "shards": 2}),
        ("compact", {"engine": "sharded"}),
        ("arabic", {"normalizer": "armenian", "unify_yeh": False}),
        ("arabic", {"phrases": 0, "max_phrase_words": 4}),
        ("luganda", {"digits": "runs"}),
        ("sarf", {"guided_merges": 3}),
    ],
)
def test_a_refusal_names_the_setting_and_what_it_needs(recipe, overrides):
    with pytest.raises(EquitokError, match=f"setting {list(overrides)[-1]} would have no effect. It needs "):
        recipes.load(recipe, overrides)


@pytest.mark.parametrize("recipe", recipes.built_in())
@pytest.mark.parametrize(
    "overrides",
    [{"morphemes": "off"}, {"parity": "off"}, {"phrases": 0}, {"normalizer": "off"}, {"special_tokens": []}]
    + [{"algorithm": name} for name in ("bpe", "repair", "unigram")],
    ids=str,
)
def test_a_recipe_is_never_blamed_and_what_it_can_no_longer_apply_is_dropped(recipe, overrides):
    assert needs.unmet(recipes.load(recipe, overrides)) == {}


def test_a_conflict_starts_with_the_setting_that_the_user_gave():
    with pytest.raises(EquitokError, match="setting rewriter cannot go with the recipe's morphemes=pua"):
        recipes.load("sarf", {"rewriter": "fidel"})
    with pytest.raises(EquitokError, match="setting morphemes cannot go with the recipe's rewriter=fidel"):
        recipes.load("amharic", {"morphemes": "pua"})


def test_a_users_own_recipe_is_refused_only_for_its_own_mistakes(tmp_path):
    (path := tmp_path / "mine.toml").write_text('morphemes = "guide"\ndampening = "log"')
    assert recipes.load(path, {"morphemes": "off"}).dampening == "ones"
    path.write_text('dampening = "log"')
    assert recipes.load(path, {"morphemes": "guide"}).dampening == "log"
    with pytest.raises(EquitokError, match="dampening would have no effect"):
        recipes.load(path, {})


def test_needs_name_only_settings():
    assert {name for need in needs.NEEDS for name in need.names} <= Settings.model_fields.keys()


def _holds(annotation, kinds):
    return annotation in kinds or any(_holds(each, kinds) for each in typing.get_args(annotation))


@pytest.mark.parametrize("number", [10**30, -(10**30)])
def test_an_absurd_number_is_refused_by_name(number):
    numeric = [name for name, field in Settings.model_fields.items() if _holds(field.annotation, (int, float))]
    assert len(numeric) > 30
    for name in [*numeric, "read_limit"]:
        shapes = {dict: {"en": number}, tuple: [number]}
        with pytest.raises(EquitokError, match=rf"setting {name}\S* cannot be"):
            recipes.load("plain", {name: shapes.get(typing.get_origin(Settings.model_fields[name].annotation), number)})


@pytest.mark.parametrize(
    "text",
    ["dev = " + "[" * 10**5, "dev = " + "{a = " * 10**5, "dev." * 10**5 + "a = 1", "[" + '"a".' * 10**5 + "a]"],
    ids=["lists", "tables", "key", "header"],
)
def test_a_deeply_nested_recipe_is_refused_by_name(text, tmp_path):
    (tmp_path / "deep.toml").write_text(text)
    with pytest.raises(EquitokError, match=r"deep\.toml is nested too deeply"):
        recipes.load(tmp_path / "deep.toml", {})


@pytest.mark.parametrize("overrides", [{"lang_field": "tongue"}, {"encoding": {"ar": "cp1256"}}])
def test_a_command_that_only_reads_refuses_a_setting_for_input_that_it_lacks(overrides):
    with pytest.raises(EquitokError, match=rf"setting {min(overrides)}\S* would have no effect"):
        recipes.for_reading("audit", ["en"], overrides)
    assert recipes.for_reading("tokenize", ["ar", None], overrides).pick(*overrides) == overrides


@pytest.mark.parametrize("name", ["dampening", "guided_part", "codes", "min_uses", "unify_yeh", "parity_window"])
def test_a_setting_that_cannot_act_is_refused_at_its_default_too(name):
    with pytest.raises(EquitokError, match=f"setting {name} would have no effect"):
        recipes.load("plain", {name: Settings.model_fields[name].default})


def test_asking_for_nothing_is_never_refused():
    assert recipes.load("luganda", {"phrases": 0, "mined_phrases": 0, "split_pattern": None, "add_bos": False})
    assert recipes.load("compact", {"engine": "auto"})


def test_a_flag_and_set_may_not_disagree():
    flags = {"vocab_size": 600, "share": {"en": "2"}, "baselines": ("plain",)}
    assert recipes.with_flags(["vocab_size=600", "share.ar=3", "baselines=plain"], flags)["share"] == {
        "ar": "3",
        "en": "2",
    }
    for assignment in ("vocab_size=900", "share.en=3"):
        with pytest.raises(EquitokError, match="both by its flag and by --set"):
            recipes.with_flags([assignment], flags)
