"""One small tokenizer of each kind that the runtime takes. `tokenizers` learns their merges, and is their oracle."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import tiktoken
import tokenizers
from hypothesis import strategies as st
from tiktoken.load import load_tiktoken_bpe

import prose
from equitok import ByteRewriter, Tokenizer, exports, formats
from equitok.languages import amharic, arabic, armenian, luganda
from equitok.model.definition import Definition, Inherited, Scheme
from equitok.model.vocabulary import Vocabulary, unspell
from equitok.text.normalizer import Normalizer
from equitok.text.rewriter import RewriteTable
from equitok.text.splitter import SplitRule

SPECIALS = ("<|bos|>", "<|eos|>", "<|pad|>", "<|start|>", "<|start|>work", "café")
TEMPLATE = "{{ bos_token }}{% for turn in messages %}<|start|>{{ turn.role }}\n{{ turn.content }}<|eos|>{% endfor %}"
MORPHEMES = ("ing", "in", "work", "worker", "os", "art", "ad", "er", "re", "ال", "كتاب", "ها", "'s", "s<", "caf")
CODES = RewriteTable({morpheme: chr(0xE000 + rank) for rank, morpheme in enumerate(MORPHEMES)})
_CODED = SplitRule().with_private_use()

SCHEMES = {
    "plain": Scheme(SplitRule()),
    "phrases": Scheme(SplitRule(phrases=True)),
    "codes": Scheme(_CODED, None, CODES),
    "fidel": Scheme(_CODED, None, amharic.table()),
    "cleaned": Scheme(_CODED, amharic.CLEANER, amharic.table()),
    "arabic": Scheme(SplitRule(phrases=True), arabic.normalizer()),
    "armenian": Scheme(SplitRule(digit_groups="runs"), armenian.NORMALIZER),
    "longest": Scheme(SplitRule("chunks"), None, luganda.table()),
    "gpt2": Scheme(SplitRule("gpt2")),
    "llama3": Scheme(SplitRule("llama3")),
    "qwen2": Scheme(SplitRule("qwen2"), Normalizer(("nfc",))),
    "threes": Scheme(SplitRule(digit_groups="right3")),
    "unigram": Scheme(SplitRule("none")),
}
KINDS = tuple(SCHEMES)
LOSSLESS = tuple(kind for kind in KINDS if not SCHEMES[kind].normalizer)
LINES = [line for lang in prose.LANGUAGES for line in prose.lines(lang, 150)]

_FRAGMENTS = [
    *SPECIALS,
    *MORPHEMES,
    *" ".join(LINES[::40]).split(),
    *[
        "<|",
        "|>",
        "<|sta",
        "<tool>",
        "tool>x",
        "<0x41>",
        "  ",
        "\r\n",
        "\n\n",
        "'S",
        "'ll",
        "1000",
        "aaa",
        "a@b.co",
        "http://x",
    ],
    *"\0\t\n\x85\xa0\u2028.'é\u0301ſሉኣላ፡ŋ😀և\u064e\u0640\ufdfa\ufefb\u200c\u200d\u200f\u061c\ufeff\u2581",
    *"\ue000\ue001\ue003\uf0b7\uf8ff\U000f0000",
    *amharic.table().symbols[:3],
]
_pieces = st.one_of(st.sampled_from(_FRAGMENTS), st.just(" "), st.characters(codec="utf-8"))
texts = st.lists(_pieces, max_size=25).map("".join)
HARD = " ".join(_FRAGMENTS[:30]) + "".join(_FRAGMENTS[-60:]) + "<|start|>worker <|start|>wor<|eos|><|eos|> " + LINES[0]

_scratch = TemporaryDirectory()


def _learn(scheme, size):
    lines = [scheme.normalizer.normalize_text(line) for line in LINES] if scheme.normalizer else LINES
    lines = [*map(ByteRewriter(scheme.rewrite).rewrite_text, lines)] if scheme.rewrite else lines
    steps = tokenizers.pre_tokenizers
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    split = steps.Split(tokenizers.Regex(scheme.split.pattern), "isolated")
    learner.pre_tokenizer = steps.Sequence([split, steps.ByteLevel(add_prefix_space=False, use_regex=False)])
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=steps.ByteLevel.alphabet(), show_progress=False
    )
    learner.train_from_iterator(lines, trainer)
    vocabulary = Vocabulary()
    for pair in json.loads(learner.to_str())["model"]["merges"]:
        vocabulary.merge(*(vocabulary.ids[unspell(side)] for side in pair))
    return vocabulary


@cache
def definition(kind):
    vocabulary, inherited = _learn(SCHEMES["phrases" if kind == "unigram" else kind], 900), Inherited()
    if kind == "unigram":  # whole characters, with scores that tie often
        whole = [token.decode() for token in vocabulary.tokens if token == token.decode(errors="ignore").encode()]
        tokens = [token.encode() for token in dict.fromkeys([*"".join([*whole, *SPECIALS]), *whole])]
        vocabulary = Vocabulary.of_scores(tokens, [-4096.0 - place % 3 for place in range(len(tokens))])
    if kind == "longest":
        vocabulary.merges.clear()
    if kind == "llama3":
        vocabulary.add(b"aaa")  # no merge makes it
        inherited = Inherited(ignore_merges=True)
    if kind == "qwen2":
        added = {"<tool>": len(vocabulary.tokens), "tool>x": len(vocabulary.tokens) + 1}
        vocabulary, inherited = (
            Vocabulary([*vocabulary.tokens, b"", b""], vocabulary.merges),
            Inherited(added, ("<tool>",)),
        )
    bare = Definition(
        SCHEMES[kind], vocabulary, kind if kind in ("longest", "unigram") else "merges", inherited=inherited
    )
    roles = {role: f"<|{role}|>" for role in ("bos", "eos", "pad")}
    return replace(bare.with_specials(SPECIALS), roles=roles, chat_template=TEMPLATE)


@cache
def folder(kind):
    path = Path(_scratch.name, kind)
    formats.write_folder(definition(kind), path)
    return path


@cache
def tokenizer(kind):
    return Tokenizer.load(folder(kind))


class Oracle:
    """A folder as a user of `tokenizers` has it: the file, and the rewriter if there is one."""

    def __init__(self, path):
        self.stock = tokenizers.Tokenizer.from_file(str(path / "tokenizer.json"))
        self.rewriter = ByteRewriter(path / "morf_map.json") if (path / "morf_map.json").exists() else None

    def encode_batch(self, batch, allow_special=False):
        self.stock.encode_special_tokens = not allow_special
        batch = [*map(self.rewriter.rewrite_text, batch)] if self.rewriter else batch
        return [encoding.ids for encoding in self.stock.encode_batch_fast(batch)]

    def encode(self, text, allow_special=False):
        return self.encode_batch([text], allow_special)[0]


@cache
def oracle(kind):
    return Oracle(folder(kind))


def exported_to_tiktoken(definition, path):
    exports.export(definition, "tiktoken", path)
    arguments = json.loads(path.with_name(f"{path.name}.json").read_bytes())
    with mock.patch.dict(os.environ, TIKTOKEN_CACHE_DIR=""):  # it caches files by their path
        ranks, specials = load_tiktoken_bpe(str(path)), arguments["special_tokens"]
    return tiktoken.Encoding("exported", pat_str=arguments["pat_str"], mergeable_ranks=ranks, special_tokens=specials)
