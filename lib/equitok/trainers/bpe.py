"""Byte-pair encoding (Sennrich, Haddow and Birch, arXiv 1508.07909), first within words and then across them."""

from dataclasses import replace

from equitok.core.errors import EquitokError
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.splitter import SplitRule
from equitok.trainers.joining import with_listed_phrases, with_required
from equitok.trainers.levelling import learn_levelled
from equitok.trainers.merging import MergePass, learn, plan_pass, write_merges
from equitok.trainers.protocol import Facts, Job, TrainingInput
from equitok.trainers.start import StartingVocabulary


class BpeTrainer:
    """The `Trainer` for `algorithm = "bpe"`."""

    def split_rule(self, settings: Settings, words: SplitRule) -> SplitRule:
        return replace(words, phrases=settings.phrases > 0)

    def needs_sequences(self, settings: Settings) -> bool:
        return settings.phrases > 0

    def check(self, settings: Settings, start: StartingVocabulary) -> None:
        room = start.room(settings)
        if settings.phrases > room:
            raise EquitokError(
                f"{settings.phrases:,} phrases do not fit among the {room:,} tokens to be learned. "
                "Lower --phrases, or raise the size."
            )

    def train(self, given: TrainingInput, job: Job) -> tuple[Vocabulary, Facts]:
        fixed = len(given.start.for_merging().tokens)
        room = given.start.room(job.settings, fixed)
        size, start = fixed + room, given.start.for_merging(room)
        word_tokens = max(size - len(start.tokens) - job.settings.phrases, 0)
        first = plan_pass(given, job.settings, given.text.words, start, word_tokens)
        learned, last_pass = learn_levelled(given, job, first)
        facts: Facts = {"requested": room, "words": last_pass}
        spare = len(learned.tokens) - len(start.tokens)
        learned = with_required(given, learned, len(start.tokens) + word_tokens, spare)
        if given.text.sequences:
            if given.rules.phrases:
                learned, facts["listed_phrases"] = with_listed_phrases(given, learned, size, spare // 2)
            summed = max(first.policy.summed - word_tokens, 0)
            policy = replace(first.policy, tokens=size - len(learned.tokens), guided=0, summed=summed)
            initial = replace(first.initial, vocabulary=learned, cutter=None)
            parity = first.parity and replace(first.parity, common_counts=None)
            learned, last_pass = learn(given, job, MergePass(given.text.sequences, initial, policy, parity))
            facts["sequences"] = last_pass
        given.parity.warn_of_unequal_costs(last_pass.get("dev_tokens", {}), last_pass.get("stalled", ()))
        write_merges(job.out, learned)
        return learned, facts | {"learned": len(learned.tokens) - fixed}

    def definition(self, scheme: Scheme, vocabulary: Vocabulary) -> Definition:
        return Definition(scheme, vocabulary)
