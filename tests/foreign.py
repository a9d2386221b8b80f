"""Other people's tokenizers: small ones of every shape, learned by their own libraries, and the real files."""

import io
import json
import os
import random
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import sentencepiece
import tokenizers
from tokenizers import AddedToken, Regex, decoders, models, normalizers, trainers
from tokenizers import pre_tokenizers as steps

import prose

ENVIRONMENTS = Path(os.environ.get("EQUITOK_ENVIRONMENTS", Path(__file__).parents[1] / ".venv"))
"""Where scripts/test puts other versions of `tokenizers`, and the packages that ship real tokenizers."""

LINES = [line for lang in prose.LANGUAGES for line in prose.lines(lang, 60)]
_FRAGMENTS = [
    *("<s>", "</s>", "<mask>", "<unk>", "<0x41>", "[REF]", "<|endoftext|>", "<left>", "<right>", "word", "<late>"),
    *(" ", " ", "  ", " " * 20, "\r\n", "aaa", "...", "'s", "'LL", "Ab", "AB", "e\u0301", "1234567", "ሰላም", "ｶﾞ"),
    *"\n\t▁aé1\x04\x00😀\ufe0f中文/ﬁ\u00a0\u3000\u200d\U00050000™\u0600",
    *LINES[0].split(),
]
_scratch = TemporaryDirectory()


def awkward(count, seed=1):
    chance = random.Random(seed)
    return ["".join(chance.choices(_FRAGMENTS, k=chance.randrange(14))) for _ in range(count)]


TEXTS = [*LINES[::30], *awkward(80), "\n".join(LINES[::3]) + "".join(awkward(100, 2)) + "中文" * 4000]


def _bytes(prefix=False, regex=True):
    return steps.ByteLevel(add_prefix_space=prefix, use_regex=regex)


_MARK = normalizers.Replace(" ", "▁")
_SHAPES = {
    "prefix": ("bytes", None, _bytes(prefix=True)),
    "digits": ("bytes", None, steps.Sequence([steps.Digits(True), _bytes()])),
    "chain": ("bytes", None, steps.Sequence([steps.Punctuation("contiguous"), steps.Digits(), _bytes()])),
    "pattern": (
        "bytes",
        normalizers.NFC(),
        steps.Sequence([steps.Split(Regex(r" ?\p{L}+"), "isolated"), _bytes(regex=False)]),
    ),
    "unsplit": ("bytes", None, _bytes(regex=False)),
    "lacking": ("seen bytes", None, _bytes()),
    "llama2": ("fallback", normalizers.Sequence([normalizers.Prepend("▁"), _MARK]), None),
    "mistral": ("fallback", None, steps.Metaspace(prepend_scheme="first", split=False)),
    "gemma": ("fallback", _MARK, steps.Split(" ", "merged_with_previous")),
    "unknown": ("characters", normalizers.NFKC(), steps.Metaspace()),
    "unigram": ("unigram", normalizers.Replace(Regex(" {2,}"), " "), steps.Metaspace()),
    "unigram words": ("unigram", None, steps.Sequence([steps.WhitespaceSplit(), steps.Metaspace()])),
    "unigram unsplit": ("unigram", None, None),
    "wordpiece": ("wordpiece", normalizers.BertNormalizer(), steps.BertPreTokenizer()),
}
SHAPES = tuple(_SHAPES)


@cache
def learned(shape):
    """The path of a tokenizer.json."""
    kind, normalizer, splitter = _SHAPES[shape]
    options = {"vocab_size": 900, "show_progress": False, "special_tokens": ["<unk>", "<s>", "</s>"]}
    if kind == "unigram":
        model, trainer = models.Unigram(), trainers.UnigramTrainer(unk_token="<unk>", **options)
    elif kind == "wordpiece":
        model, trainer = models.WordPiece(unk_token="<unk>"), trainers.WordPieceTrainer(**options)
    else:
        unknown = (
            {} if "bytes" in kind else {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": kind == "fallback"}
        )
        alphabet = steps.ByteLevel.alphabet() if kind == "bytes" else []
        model, trainer = models.BPE(**unknown), trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    stock = tokenizers.Tokenizer(model)
    stock.normalizer, stock.pre_tokenizer = normalizer, splitter
    stock.decoder = decoders.WordPiece() if kind == "wordpiece" else decoders.ByteLevel() if "bytes" in kind else None
    stock.train_from_iterator(LINES, trainer)
    document = json.loads(stock.to_str())
    for byte in range(256 * (kind == "fallback")):
        document["model"]["vocab"][f"<0x{byte:02X}>"] = len(document["model"]["vocab"])
    stock = tokenizers.Tokenizer.from_str(json.dumps(document))
    stock.add_special_tokens([AddedToken("<left>", lstrip=True), AddedToken("<right>", rstrip=True)])
    stock.add_tokens([AddedToken("AB", single_word=True, normalized=False), AddedToken("<late>", normalized=True)])
    path = Path(_scratch.name, f"{shape}.json")
    stock.save(str(path))
    return path


@cache
def learned_model(kind, pieces=("[REF]", "ﬁ"), **options):
    """The path of a SentencePiece model."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES), model_writer=model, model_type=kind, vocab_size=900, hard_vocab_limit=False,
        user_defined_symbols=list(pieces), minloglevel=2, num_threads=1, **options,
    )  # fmt: skip
    path = Path(_scratch.name, f"{len([*Path(_scratch.name).iterdir()])}.model")
    path.write_bytes(model.getvalue())
    return path


def stock_ids(path, texts, allow_special=False):
    stock = tokenizers.Tokenizer.from_file(str(path))
    stock.encode_special_tokens = not allow_special
    stock.no_padding()
    return [encoding.ids for encoding in stock.encode_batch_fast(texts, add_special_tokens=False)]


def shipped(name):
    path = ENVIRONMENTS / "makers" / name
    assert path.exists(), f"scripts/test installs mistral-common and llama-models in {ENVIRONMENTS / 'makers'}"
    return path
