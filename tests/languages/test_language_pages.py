"""The examples in docs/languages run as written."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("language", ["amharic", "arabic", "armenian", "luganda"])
def test_the_examples_hold(language):
    page = (Path(__file__).parents[2] / "docs" / "languages" / f"{language}.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.S)
    assert examples
    for example in examples:
        exec(example, {})
