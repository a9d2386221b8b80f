import os
import re
import shlex
from pathlib import Path

import pytest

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


def test_the_examples_of_the_readme_run(spark, data):
    lines = "".join(blocks("README.md", "sh")).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("equitok ")]
    assert len(commands) >= 3
    for arguments in commands:
        assert not cli.equitok.main(arguments, standalone_mode=False)
    names = {}
    for block in blocks("README.md", "python"):
        exec(block, names)


def test_the_training_example_runs(data):
    names = {}
    exec(blocks("docs/command-line.md", "python")[0], names)
    assert names["tokenizer"].vocab_size == 500


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "luganda-morphemes.txt").write_text("omu\n")
    (tmp_path / "recipe.toml").write_text(blocks("docs/recipes.md", "toml")[0])
    assert recipes.load(tmp_path / "recipe.toml", {}).boundaries["lg"] == "truth"


def test_every_link_leads_to_a_file():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not os.path.lexists(page.parent / link)] == []
