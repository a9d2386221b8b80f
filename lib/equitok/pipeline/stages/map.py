"""The map stage: gives private-use codes to the morphemes that save most, evenly among the languages.

Needs the word lists and their boundaries. Makes morfessor/morf_map.json.
"""

import json
from collections import Counter

from equitok.core.progress import log
from equitok.morphology.codes import FIRST_CODE, rank_by_saving, share_codes
from equitok.morphology.cuts import pieces
from equitok.pipeline.boundaries import boundary_settings, language_cutter, languages_using
from equitok.pipeline.stage import Context, Facts, Stage
from equitok.pipeline.stages import lexicon
from equitok.pipeline.start import MORPHEME_MAP


def _run(context: Context) -> Facts:
    wanted = context.settings.codes
    rankings = {}
    for lang in sorted(set(context.languages) - set(languages_using(context, "off"))):
        words, counts = lexicon.entries(context, lang)
        morphemes = pieces(words, language_cutter(context, lang)(words))
        rankings[lang] = rank_by_saving(morphemes, counts)[:wanted].to_pylist()
    chosen = share_codes(rankings, wanted)
    if len(chosen) < wanted:
        log.warning("The text has only %s morphemes for the %s codes.", f"{len(chosen):,}", f"{wanted:,}")
    table = {morpheme: chr(FIRST_CODE + index) for index, morpheme in enumerate(chosen)}
    context.output(MORPHEME_MAP).write_text(json.dumps(table, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")
    return {"codes": len(table), "languages": dict(Counter(chosen.values()))}


STAGE = Stage(
    "map",
    _run,
    after=("lexicon", "morphology"),
    depends_on=lambda settings: settings.pick("codes") | boundary_settings(settings),
    wanted=lambda settings: settings.morphemes == "pua",
)
