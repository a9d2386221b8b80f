import json
import os
import re
import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import equitok
import prose
from equitok import cli
from equitok.settings import recipes

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def blocks(page, language):
    found = re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())
    assert found
    return found


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prose.write(tmp_path / "data", prose.LANGUAGES)
    for part, seed in {"dev": 1, "test": 2}.items():
        for lang in prose.LANGUAGES:
            Path(f"data/{part}.{lang}").write_text("\n".join(prose.lines(lang, 40, seed)) + "\n")


def run_commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("equitok ")]
    assert len(commands) >= 3
    for arguments in commands:
        assert not cli.equitok.main(arguments, standalone_mode=False)


def run_python(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    return names


def test_the_examples_of_the_readme_run(spark, data):
    run_commands("README.md")
    assert run_python("README.md")["ids"]


def test_the_tutorial_leads_from_parquet_to_shards(spark, data):
    rows = [{"language": lang, "body": line} for lang in prose.LANGUAGES for line in prose.lines(lang, 200)]
    rows += [{"language": "code", "body": f"def f{n}(self):\n    return self.x[{n}]\n"} for n in range(200)]
    Path("model.toml").write_text(blocks("docs/tutorial.md", "toml")[0])
    Path("data/corpus").mkdir()
    pq.write_table(pa.Table.from_pylist(rows), "data/corpus/part-0.parquet")
    chat = [{"role": "user", "content": "Work?"}, {"role": "assistant", "content": "Play."}]
    Path("data/chats.jsonl").write_text(json.dumps({"messages": chat}))
    equitok.Tokenizer.from_default().save("data/current")
    run_commands("docs/tutorial.md")
    names = run_python("docs/tutorial.md")
    assert names["document"] in [row["body"] for row in rows]
    assert all(counts["validation_documents"] for counts in names["manifest"]["languages"].values())
    assert len(names["tokenizer"]) % 128 == 0
    assert [len(names["tokenizer"].encode(text)) for text in (" Equitok", "<tool_call>")] == [1, 1]


def test_the_examples_of_the_python_api_run(data):
    assert run_python("docs/python-api.md")["tokenizer"].vocab_size == 500


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "luganda-morphemes.txt").write_text("omu\n")
    (tmp_path / "recipe.toml").write_text(blocks("docs/recipes.md", "toml")[0])
    assert recipes.load(tmp_path / "recipe.toml", {}).boundaries["lg"] == "truth"


def test_every_link_leads_to_a_file():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not os.path.lexists(page.parent / link)] == []
