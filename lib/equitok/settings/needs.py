"""What each setting needs in order to act, and which settings cannot be combined.

One rule covers them all. A setting whose need is not met is refused if the user gave it,
and dropped if it came from the recipe.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from equitok.core.errors import EquitokError
from equitok.languages import NORMALIZERS, SEGMENTERS
from equitok.settings.model import Settings


@dataclass(frozen=True)
class Need:
    """A condition without which some settings have no effect."""

    names: tuple[str, ...]
    text: str
    """Completes the sentence "This setting needs ...", in messages and in the manual."""
    is_met: Callable[[Settings], bool]
    base_kinds: tuple[str, ...] | None = None
    """The kinds of base that meet the need, if not all do. They are checked later, once the base has been read."""


def _need(names: str, text: str, is_met: Callable[[Settings], object], *base_kinds: str) -> Need:
    """Returns the need of the settings whose `names` are separated by spaces."""
    return Need(tuple(names.split()), text, lambda settings: bool(is_met(settings)), base_kinds or None)


def _normalizer_need(name: str) -> Need:
    readers = [normalizer for normalizer, way in NORMALIZERS.items() if name in way.switches]
    return _need(name, " or ".join(f"normalizer={each}" for each in readers), lambda s: s.normalizer in readers)


def _segmenter_need(name: str) -> Need:
    text = f"morphemes, and boundary_source={name} or boundaries.LANG={name}"
    return Need(SEGMENTERS[name].settings, text, lambda s: s.may_use(name))


def _sums_languages(settings: Settings) -> bool:
    """Whether some tokens are chosen on all languages' counts added together, which is where weights count."""
    if not settings.measures_parity or settings.algorithm == "unigram":
        return True
    if settings.parity_start is not None:
        return settings.parity_start > 0
    guided = settings.guided_part if settings.guided_merges is None else settings.guided_merges
    return settings.morphemes == "guide" and guided > 0


_SPLIT_RULE = "digits extra_letters"
_SHARDS = "shards shard_port shard_timeout"
_TURNS = "parity_start parity_window parity_window_factor"
_SWITCHES = dict.fromkeys(name for way in NORMALIZERS.values() for name in way.switches)

NEEDS = (
    _need(
        f"normalizer rewriter algorithm phrases split_pattern specials_first {_SPLIT_RULE}",
        "a new tokenizer, not one that extends a base",
        lambda s: s.base is None,
    ),
    _need(
        f"phrases split_pattern specials_first {_SPLIT_RULE}",
        "algorithm=bpe or algorithm=unigram",
        lambda s: s.algorithm != "repair",
    ),
    _need(_SPLIT_RULE, "split_pattern to be unset", lambda s: not s.split_pattern),
    _need(
        "phrases",
        "split_pattern to be unset, or algorithm=unigram",
        lambda s: not s.split_pattern or s.algorithm == "unigram",
    ),
    *map(_normalizer_need, _SWITCHES),
    *map(_segmenter_need, SEGMENTERS),
    _need("mined_phrases phrase_file", "phrases above 0", lambda s: s.phrases),
    _need("mined_phrases", "phrase_file to be unset", lambda s: s.phrase_file is None),
    _need("max_phrase_words", "mined_phrases above 0", lambda s: s.mined_phrases),
    _need("boundary_source boundaries", "morphemes=guide or morphemes=pua", lambda s: s.morphemes != "off"),
    _need("codes", "morphemes=pua", lambda s: s.morphemes == "pua"),
    _need(
        "morfessor_words dampening corpus_weight morph_types",
        "morphemes, with Morfessor as a source of boundaries",
        lambda s: s.may_use("morfessor"),
    ),
    _need("guided_merges guided_part boundary_weight", "morphemes=guide", lambda s: s.morphemes == "guide"),
    _need("guided_part", "guided_merges to be unset", lambda s: s.guided_merges is None),
    _need("min_uses", "algorithm=repair", lambda s: s.algorithm == "repair"),
    _need("boundary_weight", "a Unigram tokenizer", lambda s: s.algorithm == "unigram" or s.base, "unigram"),
    _need(
        "character_coverage",
        "a new tokenizer, or a base that is BPE over characters",
        lambda _: True,
        "character_merges",
    ),
    _need(
        f"{_TURNS} engine engine_memory_mb {_SHARDS}",
        "a tokenizer with merges, not Unigram",
        lambda s: s.algorithm != "unigram",
        "merges",
        "character_merges",
    ),
    _need("share", "parity, sample=balanced or sample_chars", lambda s: s.parity != "off" or s.limits_chars),
    _need(
        "share",
        "a sample, or merges that sum the languages before they take turns (for the turns, use parity_ratio)",
        lambda s: s.limits_chars or _sums_languages(s),
    ),
    _need(f"parity_ratio {_TURNS}", "parity=chars, or parity with dev text", lambda s: s.measures_parity),
    _need("parity_window_factor", "parity_window above 0", lambda s: s.parity_window),
    _need("engine_memory_mb", "engine=auto", lambda s: s.engine == "auto"),
    _need(_SHARDS, "engine=auto or engine=sharded", lambda s: s.engine != "driver"),
    _need("specials_first", "special_tokens", lambda s: s.special_tokens),
    _need("add_bos", "a bos token, as in roles.bos=TOKEN", lambda s: "bos" in s.roles or s.base),
    _need("add_eos", "an eos token, as in roles.eos=TOKEN", lambda s: "eos" in s.roles or s.base),
)


def unmet(settings: Settings, given: Collection[str] = ()) -> dict[str, Need]:
    """Returns each changed or `given` setting that cannot act, with the first of its needs that is not met."""
    found: dict[str, Need] = {}
    for need in NEEDS:
        for name in () if need.is_met(settings) else settings.changed(*need.names) + settings.stated(need.names, given):
            found.setdefault(name, need)
    return found


def refuse_unmet(settings: Settings, blamed: Collection[str], given: Collection[str]) -> None:
    """Raises EquitokError if one of the `blamed` settings cannot act. Those `given` count at their defaults too."""
    for name, need in unmet(settings, given).items():
        if name in blamed:
            raise _refusal(name, need)


def refuse_unmet_by_base(settings: Settings, kind: str) -> None:
    """Raises EquitokError if a setting that the user gave cannot act on a base whose `matching` is `kind`."""
    for need in NEEDS:
        if need.base_kinds and kind not in need.base_kinds:
            for name in settings.stated(need.names):
                raise _refusal(name, need)


def refuse_for_one_language(settings: Settings) -> None:
    """Raises EquitokError if the user gave a setting that balances languages. Call it if the run has only one."""
    need = _need(f"share vocab_share parity_ratio {_TURNS}", "two or more languages", lambda _: False)
    for name in settings.stated(need.names):
        raise _refusal(name, need)


def _refusal(name: str, need: Need) -> EquitokError:
    return EquitokError(f"The setting {name} would have no effect. It needs {need.text}. Leave it out.")


def _conflicts(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Yields the pairs of settings that would both act and cannot, each with the reason."""
    codes, rewrites = settings.morphemes == "pua", settings.rewriter != "off"
    if codes and rewrites:
        yield "morphemes", "rewriter", "a tokenizer has only one rewriter"
    if codes and settings.base:
        yield "morphemes", "base", "codes would change how the base reads text, and so its ids"
    if settings.split_pattern and (codes or rewrites):
        yield "split_pattern", "morphemes" if codes else "rewriter", "rewritten text needs Equitok's own split rule"
    if settings.algorithm == "repair":
        for name in settings.changed("required_tokens", "required_tokens_file"):
            yield name, "algorithm", "longest match may run into a word from the one before (added_tokens does not)"


def refuse_conflicts(settings: Settings, given: Collection[str]) -> None:
    """Raises EquitokError for two settings that cannot be combined. The message starts with one that was `given`."""
    for *pair, reason in _conflicts(settings):
        first, second = sorted(pair, key=lambda name: name not in given)
        value = getattr(settings, second)
        other = f"{second}={value}" if second in given else f"the recipe's {second}={value}"
        raise EquitokError(f"The setting {first} cannot go with {other}: {reason}. Change one of them.")
