"""What is refused before the corpus is read."""

import pytest

import equitok
import prose
from equitok.backend.local import LocalBackend

TEXT = {"en": prose.lines("en", 50)}


@pytest.fixture
def unread(monkeypatch):
    return lambda: monkeypatch.setattr(LocalBackend, "read", lambda *_: pytest.fail("the corpus was read"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runtimes": ["llama.cpp"], "phrases": 10}, r"llama\.cpp.*phrases"),
        ({"runtimes": ["tiktoken"], "morphemes": "pua", "codes": 5}, "tiktoken.*morphemes=pua"),
        ({"compare_sizes": [400, 100]}, "compare_sizes has 100"),
        ({"boundaries": {"eng": "off"}}, "boundaries names eng"),
        ({"encoding": {"ar": "cp1256"}}, r"encoding\.ar would have no effect"),
        ({"vocab_share": {"en": 0.5}}, "vocab_share would have no effect. It needs two or more languages"),
        ({"boundary_source": "truth"}, "--truth"),
    ],
)
def test_a_setting_that_cannot_work(unread, tmp_path, settings, message):
    unread()
    with pytest.raises(equitok.EquitokError, match=message):
        equitok.train(TEXT, out=tmp_path, vocab_size=400, **settings)


def test_plain_bpe_as_the_baseline_of_an_extension(unread, tmp_path):
    equitok.train(TEXT, "plain", vocab_size=260).save(tmp_path / "model")
    unread()
    with pytest.raises(equitok.EquitokError, match="baseline `plain` needs a new tokenizer"):
        equitok.extend(tmp_path / "model", TEXT, 5, tmp_path / "run", baselines=["bpe=plain"])


def test_a_setting_for_the_report_of_a_run_that_is_not_kept(unread):
    unread()
    with pytest.raises(equitok.EquitokError, match=r"compare_sizes would have no effect.*`out`"):
        equitok.train(TEXT, vocab_size=400, compare_sizes=[500])


@pytest.mark.parametrize("name", ["dev", "test", "gold", "truth", "baselines", "base"])
def test_an_output_that_holds_a_file_which_a_setting_names(unread, tmp_path, name):
    equitok.train(TEXT, "plain", vocab_size=260).save(tmp_path / "model")
    (file := tmp_path / "words.txt").write_text("working\twork ing\n")
    value = {"truth": file, "baselines": [f"old={tmp_path}/model"], "base": tmp_path / "model"}.get(name, {"en": file})
    unread()
    with pytest.raises(equitok.EquitokError, match="overlaps the input"):
        equitok.train(TEXT, "plain", tmp_path, vocab_size=300, **{name: value})


@pytest.mark.parametrize(
    ("base", "out"), [("model", "model"), ("model", "model/more"), ("model", "."), ("model/tokenizer.json", "model")]
)
def test_an_extension_that_overlaps_its_base(unread, tmp_path, base, out):
    equitok.train(TEXT, "plain", vocab_size=260).save(tmp_path / "model")
    unread()
    with pytest.raises(equitok.EquitokError, match="overlaps the input"):
        equitok.extend(tmp_path / base, TEXT, 5, tmp_path / out)
