"""Recipes together: settings that conflict, sources of boundaries that differ by language, and Spark."""

import pytest

import equitok
import prose
import runs
from equitok.settings import recipes


@pytest.mark.parametrize(
    ("recipe", "overrides", "named"),
    [
        ("luganda", {"morphemes": "pua"}, "rewriter=syllables"),
        ("sarf", {"rewriter": "fidel"}, "one rewriter"),
        ("luganda", {"phrases": 10}, "phrases"),
        ("luganda", {"specials_first": True}, "specials_first"),
        ("arabic", {"phrases": 0, "phrase_file": __file__}, "phrases above 0"),
        ("plain", {"unify_alef": False}, "normalizer=arabic"),
        ("balanced", {"names": __file__}, "affixes"),
        ("plain", {"base": __file__, "rewriter": "fidel"}, "rewriter"),
        ("plain", {"extra_letters": "-"}, "extra_letters"),
    ],
)
def test_settings_that_conflict_are_refused_in_one_line(recipe, overrides, named):
    with pytest.raises(equitok.EquitokError, match=named) as caught:
        recipes.load(recipe, overrides)
    assert "\n" not in str(caught.value)


def test_a_recipe_file_chooses_the_source_of_boundaries_for_each_language(tmp_path):
    (tmp_path / "truth.txt").write_text("omu\n")
    (tmp_path / "mixed.toml").write_text(
        'num_merges = 40\nmorphemes = "guide"\nguided_part = 1\ntruth = "truth.txt"\nboundary_source = "morfessor"\n'
        'boundaries = { ar = "affixes", lg = "truth" }\n'
    )
    corpora = {"ar": ["المدرسون"] * 2000, "lg": ["omuntu"] * 2000, "en": prose.lines("en", 300)}
    tokenizer = equitok.train(corpora, tmp_path / "mixed.toml", tmp_path / "run")
    assert tokenizer.tokenize("المدرسون", style="text") == ["ال", "مدرس", "ون"]
    assert tokenizer.tokenize("omuntu", style="text") == ["omu", "ntu"]
    assert [path.name for path in (tmp_path / "run" / "morfessor").glob("*.bin")] == ["morfessor_en.bin"]


def test_spark_writes_the_same_tokenizer_as_training_in_process(spark, tmp_path):
    """These settings run each task that the languages add: normalising, affixes, mining and coverage."""
    files = prose.write(tmp_path, ["ar"])
    settings = {"vocab_size": 2000, "character_coverage": 0.99, "max_phrase_words": 2, "baselines": ()}
    equitok.train(files, "arabic", tmp_path / "here", **settings)
    equitok.spark.train(spark, files, "arabic", tmp_path / "there", partitions=3, **settings)
    assert runs.tokenizer_files(tmp_path / "there") == runs.tokenizer_files(tmp_path / "here")
