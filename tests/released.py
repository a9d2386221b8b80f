"""Small runs whose results release 1.0 recorded in fixtures/release-1.0, and how to make them again."""

import hashlib
import json
import subprocess
import sys

import equitok
import prose

LANGUAGES = {
    "plain": prose.LANGUAGES,
    "sarf": ["ar", "en"],
    "arabic": ["ar"],
    "luganda": ["lg"],
    "amharic": ["am"],
    "armenian": ["hy"],
}
TEXT = " ".join(prose.lines(lang, 1, 7)[0] for lang in prose.LANGUAGES) + " 12345 <|eos|>\n"


def train(recipe, out=None):
    corpora = {lang: prose.lines(lang, 200) for lang in LANGUAGES[recipe]}
    # A chat template now makes each of its role names a token, which release 1.0 did not do.
    settings = {"codes": 40, "chat_template": None} if recipe == "sarf" else {}
    return equitok.train(corpora, recipe, out, num_merges=150, **settings)


def result(tokenizer):
    tokens = tokenizer.convert_ids_to_tokens(range(tokenizer.vocab_size))
    return {"tokens": hashlib.sha256(json.dumps(tokens).encode()).hexdigest(), "ids": tokenizer.encode(TEXT)}


def train_from_pipe(out):
    """A pipe is known by its content alone, so the run can be resumed in another place."""
    arguments = ["train", "--in-process", "--recipe=sarf", "--num-merges=150", "--set=codes=40", "--lang=en=/dev/stdin"]
    text = "\n".join(prose.lines("en", 200))
    command = [sys.executable, "-m", "equitok", *arguments, "--set=chat_template=none", f"--out={out}"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True)
