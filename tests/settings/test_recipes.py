from pathlib import Path

import pytest

from equitok import EquitokError
from equitok.settings import Settings, recipes, reference


def test_flags_override_the_recipe_and_one_size_replaces_the_other():
    settings = recipes.load("sarf", {"num_merges": 10, "parity": "off"})
    assert (settings.vocab_size, settings.num_merges, settings.parity, settings.morphemes) == (None, 10, "off", "pua")


def test_assignments_take_the_type_of_their_setting():
    texts = [
        "text_field=1",
        "deduplicate=true",
        "share.ar=2",
        "share.en=0.5",
        "special_tokens=<a>,<b>",
        "chat_template=none",
    ]
    settings = recipes.load("balanced", recipes.parse_assignments(texts))
    assert (settings.text_field, settings.deduplicate, settings.share) == ("1", True, {"ar": 2, "en": 0.5})
    assert (settings.special_tokens, settings.roles, settings.chat_template) == (("<a>", "<b>"), {}, None)


def test_a_recipe_file_extends_a_built_in_one_and_finds_files_beside_it(tmp_path):
    (tmp_path / "truth.txt").write_text("un\n")
    (tmp_path / "mine.toml").write_text('extends = "balanced"\r\nvocab_size = 900\r\ntruth = "truth.txt"', "utf-16")
    settings = recipes.load(tmp_path / "mine.toml", {})
    assert (settings.morphemes, settings.vocab_size, settings.truth) == ("guide", 900, tmp_path / "truth.txt")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"vocab_sise": 5}, "Unknown setting 'vocab_sise'. Did you mean vocab_size?"),
        ({"parity": "fair"}, "parity cannot be 'fair'"),
        ({"share": {"ar": 0}}, "share.ar cannot be 0"),
        ({"vocab_size": 500, "num_merges": 5}, "not both"),
        ({"roles": {"eos": "</s>"}}, "not among special_tokens"),
        ({"truth": "nowhere.txt"}, "nowhere.txt"),
    ],
)
def test_a_bad_setting_is_named(overrides, message):
    with pytest.raises(EquitokError) as raised:
        recipes.load("balanced", overrides)
    assert message in str(raised.value)


def test_the_manual_lists_every_setting():
    assert {name for group in reference.groups().values() for name in group} == set(Settings.model_fields)
    assert (Path(__file__).parents[2] / "docs" / "settings.md").read_text() == reference.markdown() + "\n"


@pytest.mark.parametrize(
    ("recipe", "assignments"),
    [
        ("", ["encoding=cp1252", "encoding.ar=cp1256"]),
        ("", ["encoding.ar=cp1256", "encoding=cp1252"]),
        ("", ['encoding={ar = "cp1256"}', "encoding=cp1252"]),
        ('encoding = "cp1252"', ["encoding.ar=cp1256"]),
        ('encoding.ar = "cp1256"', ["encoding=cp1252"]),
    ],
)
def test_one_encoding_serves_the_languages_that_have_none_of_their_own(tmp_path, recipe, assignments):
    (tmp_path / "r.toml").write_text(recipe)
    settings = recipes.load(tmp_path / "r.toml", recipes.parse_assignments(assignments))
    assert [settings.encoding_of(lang) for lang in ("ar", "fr", None)] == ["cp1256", "cp1252", "cp1252"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ["share", "seed", "special_tokens", "dev", "format"])
def test_another_setting_given_both_whole_and_by_entry_is_refused(name, order):
    with pytest.raises(EquitokError, match=f"{name} both as one value and by entry"):
        recipes.parse_assignments([f"{name}=2", f"{name}.ar=3"][::order])


def test_there_are_fewer_than_98_settings_and_each_row_of_the_manual_has_four_cells():
    rows = [line for line in reference.markdown().splitlines() if line.startswith("| `")]
    assert len(rows) == len(Settings.model_fields) < 98
    assert {row.replace(r"\|", "").count("|") for row in rows} == {5}


@pytest.mark.parametrize("name", ["digit_runs", "code_aware", "morfessor_search", "parity_weights"])
def test_a_removed_setting_is_unknown(name):
    with pytest.raises(EquitokError, match=f"Unknown setting '{name}'"):
        recipes.load("balanced", {name: True})


@pytest.mark.parametrize("overrides", [{}, {"vocab_size": 8000}, {"phrases": 700}, {"num_merges": 900}])
def test_resized_settings_are_those_of_a_run_at_that_size(overrides):
    direct = recipes.load("arabic", overrides | {"num_merges": None, "vocab_size": 16_000})
    assert recipes.resized(recipes.load("arabic", overrides), 16_000).model_dump() == direct.model_dump()


def test_a_chat_template_may_be_a_file_beside_the_recipe(tmp_path):
    (tmp_path / "mine.jinja").write_text("{{ messages }}")
    (tmp_path / "mine.toml").write_text('chat_template = "mine.jinja"')
    assert recipes.load(tmp_path / "mine.toml", {}).chat_template == "{{ messages }}"
    assert recipes.load("plain", {"chat_template": tmp_path / "mine.jinja"}).chat_template == "{{ messages }}"
    with pytest.raises(FileNotFoundError, match="chat_template"):
        recipes.load("plain", {"chat_template": "nowhere.jinja"})
