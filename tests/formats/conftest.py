import pytest

import equitok
import prose

_SMALL = {
    "plain": ("en", {}),
    "balanced": ("en", {}),
    "sarf": ("ar", {"codes": 40}),
    "arabic": ("ar", {"phrases": 60, "mined_phrases": 5}),
    "luganda": ("lg", {}),
    "amharic": ("am", {}),
    "armenian": ("hy", {"phrases": 30}),
}


@pytest.fixture(scope="session")
def recipe_runs(tmp_path_factory):
    """A small run of each recipe."""
    root = tmp_path_factory.mktemp("recipes")
    for recipe, (lang, settings) in _SMALL.items():
        equitok.train({lang: prose.lines(lang, 600)}, recipe, root / recipe, num_merges=300, baselines=(), **settings)
    return {recipe: root / recipe for recipe in _SMALL}
