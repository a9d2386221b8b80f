"""Trains the other vocabulary sizes that the report compares, on the counts that the run already has."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from equitok.core.progress import log
from equitok.evaluation import Subject
from equitok.pipeline.stage import Context
from equitok.pipeline.stages import assemble, merge
from equitok.runtime import Tokenizer
from equitok.settings import Settings, recipes
from equitok.trainers.wanted import is_plain_bpe


def compared(context: Context, own: Subject) -> Iterator[tuple[int, Subject]]:
    """Yields the run's size and each of `compare_sizes`, with its tokenizer. It yields nothing without that setting."""
    settings = context.settings
    own_size = settings.vocab_size or own.vocab_size
    if settings.compare_sizes:
        yield own_size, own
    for size in sorted(set(settings.compare_sizes) - {own_size}):
        log.info("evaluate: training a vocabulary of %s tokens for compare_sizes", f"{size:,}")
        out, scratch = (context.scratch / f"size-{size}" / name for name in ("out", "scratch"))
        scratch.mkdir(parents=True, exist_ok=True)
        other = replace(context, settings=recipes.resized(settings, size), out=out, scratch=scratch)
        definition = assemble.definition(other, merge.learn(other)[0])
        yield size, Subject(f"{size:,} tokens", Tokenizer.from_definition(definition), definition)


def resizing_equals_training(settings: Settings, languages: Iterable[str]) -> bool:
    """Whether dropping the last merges gives the tokenizer that training would give at a smaller size.

    That holds only for plain BPE. Guidance, parity and phrases each take a part of whatever size is asked for.
    Required tokens, role names, digit groups and the indents of source code are merged last.
    """
    merged_last = settings.changed("required_tokens", "required_tokens_file", "chat_template")
    if merged_last or settings.digits in ("left3", "right3") or any(map(settings.is_code, languages)):
        return False
    return is_plain_bpe(settings) and not (settings.vocab_share or settings.base)
