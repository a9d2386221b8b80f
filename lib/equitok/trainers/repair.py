"""Re-Pair (Larsson and Moffat, "Off-line dictionary-based compression", 2000), encoded by longest match."""

from dataclasses import replace

from equitok.merges import Picker, grammar
from equitok.merges.engine import Engine
from equitok.model.definition import Definition, Scheme
from equitok.model.vocabulary import Vocabulary
from equitok.settings import Settings
from equitok.text.splitter import SplitRule
from equitok.trainers.merging import learn, plan_pass, write_merges
from equitok.trainers.protocol import Facts, Job, TrainingInput
from equitok.trainers.rules import TokenRules
from equitok.trainers.start import StartingVocabulary

_GRAMMAR_PART_BYTES = 1 << 28
_MIN_FREQUENCY = 3
_MAX_DEPTH = 128


class RePairTrainer:
    """The `Trainer` for `algorithm = "repair"`."""

    def split_rule(self, settings: Settings, words: SplitRule) -> SplitRule:
        return SplitRule("chunks")

    def needs_sequences(self, settings: Settings) -> bool:
        return True

    def check(self, settings: Settings, start: StartingVocabulary) -> None:
        start.room(settings)

    def train(self, given: TrainingInput, job: Job) -> tuple[Vocabulary, Facts]:
        assert given.text.sequences
        settings, start = job.settings, given.start.for_merging()
        # Longest match takes a character in one step, so the steps towards an atom need no tokens.
        atoms = {atom.encode() for atom in given.start.atoms}
        fixed = [token for token in start.tokens if len(token) == 1 or token in atoms]
        room = given.start.room(settings, len(fixed))
        parts = 1 + given.text.sequences.total("distinct_bytes") // _GRAMMAR_PART_BYTES
        uses: list[int] = []

        def at_end(picker: Picker, engine: Engine) -> None:
            uses[:] = picker.uses()
            grammar.write_text(job.out, (engine.sequences(part, parts) for part in range(parts)))

        planned = plan_pass(given, settings, given.text.sequences, start, room)
        policy = replace(
            planned.policy,
            min_frequency=settings.min_frequency or _MIN_FREQUENCY,
            min_uses=settings.min_uses,
            max_depth=_MAX_DEPTH,
            blocking=True,
            longest_match=True,
        )
        rules, found = learn(given, job, replace(planned, policy=policy, at_end=at_end))
        given.parity.warn_of_unequal_costs(found["dev_tokens"], found["stalled"])
        grammar.write_rules(job.out, rules)
        write_merges(job.out, rules)
        new = range(len(start.tokens), len(rules.tokens))
        kept = [rules.tokens[symbol] for symbol in new if uses[symbol] >= settings.min_uses]
        facts = {"requested": room, "pruned_rules": len(new) - len(kept), "sequences": found}
        wanted = _wanted(given.rules, set(fixed), room)
        kept = [token for token in kept if token not in wanted][: room - len(wanted)]
        return Vocabulary([*fixed, *kept, *wanted]), facts | {"learned": len(kept) + len(wanted)}

    def definition(self, scheme: Scheme, vocabulary: Vocabulary) -> Definition:
        return Definition(scheme, vocabulary, "longest")


def _wanted(rules: TokenRules, fixed: set[bytes], room: int) -> dict[bytes, None]:
    """Returns the wanted tokens that are not among the `fixed` ones, in order, as far as there is room."""
    wanted: dict[bytes, None] = {}
    for group in rules.wanted:
        more = wanted | {token: None for token in map(str.encode, group) if token not in fixed}
        wanted = more if len(more) <= room else wanted
    return wanted
