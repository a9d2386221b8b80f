"""The morphology and map stages, and the boundaries that guide merges."""

import json
import pickle
from types import SimpleNamespace

import morfessor
import pyarrow as pa
import pytest

import equitok
import prose
import runs
from equitok.morphology import Model
from equitok.morphology.cuts import pieces
from equitok.pipeline import boundaries
from equitok.pipeline.start import base_scheme
from equitok.settings import recipes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return prose.write(tmp_path_factory.mktemp("text"))


def cut(settings, lang, words, run=None):
    """The words' morphemes, as the merge stage is told them."""
    settings = recipes.load("plain", {"morphemes": "guide"} | settings)
    context = SimpleNamespace(settings=settings, languages=[lang], run=run, facts={})
    cutter = pickle.loads(pickle.dumps(boundaries.cutter(context)))
    table = base_scheme(settings).rewrite
    rewriter = table and equitok.ByteRewriter(table)
    array = rewriter.rewrite(pa.array(words)) if rewriter else pa.array(words)
    found = pieces(array, cutter(lang, array)).to_pylist()
    return [[rewriter.restore_text(piece) for piece in word] for word in found] if rewriter else found


def test_each_language_gets_a_model_that_the_package_reads(files, tmp_path):
    equitok.train(files, out=tmp_path, **runs.SMALL_SARF, morfessor_words=300)
    for lang, facts in runs.manifest(tmp_path)["stages"]["morphology"]["languages"].items():
        theirs = morfessor.MorfessorIO().read_binary_model_file(str(tmp_path / f"morfessor/morfessor_{lang}.bin"))
        ours = Model.load(tmp_path / boundaries.model_file(lang))
        assert dict(theirs.get_constructions()) == ours.morphs
        assert len(theirs.get_compounds()) == facts["words"] == 300
    assert ours.segment(pa.array(["unpainting"])).to_pylist() == [["un", "paint", "ing"]]


def test_codes_are_consecutive_and_shared_evenly(files, tmp_path):
    equitok.train(files, out=tmp_path, **runs.SMALL_SARF)
    table = json.loads((tmp_path / "morfessor/morf_map.json").read_bytes())
    assert list(table.values()) == [chr(0xE000 + index) for index in range(40)]
    assert sum(map(str.isascii, table)) == 20
    assert min(map(len, table)) >= 2
    assert {"work", "ing", "كتاب"} <= set(table)


def test_a_language_with_no_words_of_letters_passes_its_codes_on(files, tmp_path):
    corpora = {"en": files["en"], "sums": [f"{number} + 1" for number in range(99)]}
    equitok.train(corpora, "plain", tmp_path, vocab_size=400, morphemes="pua", codes=10)
    assert runs.manifest(tmp_path)["stages"]["map"]["languages"] == {"en": 10}


def test_a_truth_file_stands_in_for_morfessor(files, tmp_path):
    (tmp_path / "truth.txt").write_bytes(" ing \r\n\r\nwork\r\ning".encode("utf-16"))
    settings = {"morphemes": "pua", "codes": 2, "truth": tmp_path / "truth.txt"}
    assert cut({"truth": settings["truth"]}, "en", [" reworking"]) == [[" re", "work", "ing"]]
    equitok.train({"en": files["en"]}, "plain", tmp_path / "run", vocab_size=300, **settings)
    assert "morphology" not in runs.manifest(tmp_path / "run")["stages"]
    assert "work" in json.loads((tmp_path / "run/morfessor/morf_map.json").read_bytes())


def test_a_missing_or_empty_truth_set_is_an_error(tmp_path):
    (tmp_path / "empty.txt").write_text("\n \n")
    for settings, cause in [
        ({"truth": tmp_path / "none.txt"}, "none.txt"),
        ({"truth": tmp_path / "empty.txt"}, "is empty"),
        ({"boundary_source": "truth"}, "--truth"),
    ]:
        with pytest.raises(equitok.EquitokError, match=cause):
            cut(settings, "en", ["word"])


def test_boundaries_are_carried_through_a_rewriter(tmp_path):
    (tmp_path / "morfessor").mkdir()
    model = Model({"የ": 50, "ቤት": 40, "ን": 60}, word_tokens=70)
    (tmp_path / boundaries.model_file("am")).write_text(model.to_json(), encoding="utf-8")
    assert cut({"rewriter": "fidel"}, "am", [" የቤትን", "ቤት"], tmp_path) == [[" የ", "ቤት", "ን"], ["ቤት"]]


def test_a_boundary_inside_a_syllable_is_dropped(tmp_path):
    (tmp_path / "truth.txt").write_text("omu\nnt\n")
    assert cut({"rewriter": "syllables", "truth": tmp_path / "truth.txt"}, "lg", ["omuntu"]) == [["omu", "ntu"]]


def test_each_language_may_have_its_own_source():
    assert cut({"boundaries": {"ar": "affixes"}}, "ar", [" والكتاب"]) == [[" وال", "كتاب"]]
    settings = recipes.load("balanced", {"boundaries": {"en": "off"}})
    assert boundaries.cutter(SimpleNamespace(settings=settings, languages=["en"], facts={})) is None
