"""The assemble stage: adds the special tokens to what was learned, and writes the tokenizer.

Needs the merge stage's vocabulary. Makes tokenizer/, and for an extension the list of its new tokens.
"""

from dataclasses import replace

from equitok.exports import runtimes
from equitok.formats import companions
from equitok.formats.locating import locate
from equitok.model.definition import Definition
from equitok.model.vocabulary import Vocabulary
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import merge
from equitok.pipeline.stages.assemble import new_tokens
from equitok.pipeline.stages.assemble.specials import finished
from equitok.pipeline.start import start
from equitok.settings import Settings
from equitok.settings.specials import SpecialSettings


def draft(settings: Settings) -> Definition:
    """Returns the tokenizer that the settings describe, with nothing learned yet."""
    return finished(start(settings), settings)


def check(settings: Settings) -> None:
    """Raises EquitokError for special tokens that cannot be added, or a setting that rules out one of `runtimes`."""
    runtimes.require(draft(settings), settings.runtimes, extended=settings.base is not None)


def definition(context: Context, vocabulary: Vocabulary) -> Definition:
    """Returns the finished tokenizer that has a vocabulary from the merge stage."""
    return finished(replace(start(context.settings, context.run), vocabulary=vocabulary), context.settings)


def _run(context: Context) -> Facts:
    settings, folder = context.settings, context.out / "tokenizer"
    whole = definition(context, merge.vocabulary(context.run))
    runtimes.require(whole, settings.runtimes, extended=settings.base is not None)
    if settings.base:
        new_tokens.write(start(settings), whole, context.output(new_tokens.FILE))
        companions.write_extended(whole, folder, start(settings), locate(settings.base))
    else:
        companions.write_new(whole, folder)
    in_the_way = runtimes.settings_in_the_way(whole, extended=settings.base is not None)
    return {"vocab_size": len(whole.vocabulary.tokens), "runtimes": in_the_way}


def _depends_on(settings: Settings) -> object:
    # A base keeps its own BOS and EOS if these are not given, so that differs from giving them as false.
    given = sorted(settings.model_fields_set & {"add_bos", "add_eos"})
    return [settings.part(SpecialSettings), given]


STAGE = Stage("assemble", _run, after=("map", "merge"), depends_on=_depends_on)
