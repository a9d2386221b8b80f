"""The steps of `tokenize` in their order: plan, resume, encode, complete the validation, join and commit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from equitok.backend.dataset import Backend
from equitok.core.errors import EquitokError
from equitok.core.progress import log
from equitok.reading import Source
from equitok.reading.records import tell
from equitok.reading.rejects import check_rejects
from equitok.settings import Settings
from equitok.tokenizing import blends, joining, manifest, table, units, validation, version1
from equitok.tokenizing.encoding import Job
from equitok.tokenizing.output import Output
from equitok.tokenizing.receipts import Receipt, Receipts, each_receipt, language_totals, shards_of
from equitok.tokenizing.task import HASHES, Assignment, encode_partition, encode_split, partition_name
from equitok.tokenizing.units import Unit, key_of


class Corpus:
    """One run of `tokenize`. `description` says how to read the job's ids, and changes when they do."""

    def __init__(
        self, job: Job, description: Mapping[str, Any], settings: Settings, backend: Backend, output: Output
    ) -> None:
        self._job, self._description, self._settings = job, description, settings
        self._backend, self._output = backend, output

    def tokenize(
        self, sources: Sequence[Source], fingerprints: Sequence[Mapping[str, Any]], temperature: float | None
    ) -> dict[str, Any]:
        """Makes the output hold the ids of the sources, and returns its manifest. Finished units are kept.

        `temperature` is that of the blends, and None for a Delta table, which has none.
        """
        basis = [manifest.FORMAT_VERSION, self._description, self._settings.reading_key()]
        planned = units.plan(self._backend, sources, [key_of([basis, each]) for each in fingerprints])
        keys = [unit.key for unit in planned]
        is_committed = self._output.is_committed(key_of(keys))

        done = self._output.finished(keys, check_files=not is_committed)
        pending = [unit for unit in planned if unit.key not in done]
        by_source = dict(zip(sources, fingerprints, strict=True))
        done |= version1.adopt(pending, by_source, self._description, self._settings, self._backend, self._output)
        if done:
            log.info("%d of %d parts of the input are done already", len(done), len(planned))
        done |= self._encode([(unit, []) for unit in pending if unit.key not in done])

        receipts = {key: done[key] for key in keys}
        self._check_records(list(each_receipt(receipts)), sources)
        if not is_committed:
            receipts |= self._complete_validation(planned, receipts)
            self._join(planned, receipts)
        return self._commit(receipts, {"inputs": list(fingerprints), "key": key_of(keys)}, temperature)

    def _encode(self, work: Sequence[tuple[Unit, list[int]]]) -> Receipts:
        """Encodes units, each with the hashes of its extra validation documents."""
        job, output, folder = self._job, self._output, self._output.folder.target
        assigned = [(unit, Assignment(unit.name, unit.key, unit.source.path, extra)) for unit, extra in work]
        receipts: Receipts = {}
        if items := [(assignment, unit.split) for unit, assignment in assigned if unit.split is not None]:
            results = self._backend.run_on_splits(partial(encode_split, job, output.mark), items, folder)
            receipts |= {assignment.key: [receipt] for (assignment, _), receipt in zip(items, results, strict=True)}
            output.record(receipts)
        for unit, assignment in assigned:
            if unit.split is None:
                encode = partial(encode_partition, job, output.mark, assignment)
                receipts[unit.key] = self._backend.run_on_partitions(encode, unit.source, folder)
                output.record(receipts)
        return receipts

    def _check_records(self, receipts: Sequence[Receipt], sources: Sequence[Source]) -> None:
        told = {note for source in sources for note in source.notes}
        tell(note for receipt in receipts for note in receipt["notes"] if note not in told)
        totals = language_totals(receipts)
        first_reject = next((receipt["reject"] for receipt in receipts if receipt["reject"]), "")
        check_rejects(totals, self._settings.max_rejected, lambda: f"{first_reject.rstrip('.')}.")
        if not any(counts["documents"] for counts in totals.values()):
            raise EquitokError("No text in the input: every record is empty.")

    def _complete_validation(self, planned: Sequence[Unit], receipts: Receipts) -> Receipts:
        """Sets a text aside for each small language that has no validation, by encoding its units again."""
        if not self._job.validation:
            return {}
        held: list[list[int]] = [[] for _ in planned]
        if wanted := validation.extra_hashes(list(each_receipt(receipts)), self._job.validation):
            files = [
                [name for each in receipts[unit.key] for name in each["side_files"] if name.startswith(HASHES)]
                for unit in planned
            ]
            held = self._output.run(partial(validation.stored_among, wanted), files)
        outdated = [
            (unit, extra)
            for unit, extra in zip(planned, held, strict=True)
            if any(receipt["extra_validation"] != extra for receipt in receipts[unit.key])
        ]
        return self._encode(outdated)

    def _join(self, planned: Sequence[Unit], receipts: Receipts) -> None:
        pieces = {
            unit.name if unit.split else partition_name(unit.name, partition): receipt["pieces"]
            for unit in planned
            for partition, receipt in enumerate(receipts[unit.key])
        }
        if groups := joining.plan(pieces):
            shards = self._output.run(partial(joining.join, self._job.shard_format, self._output.mark), groups)
            for shard, (_, members) in zip(shards, groups, strict=True):
                joining.point_at(shard, members)
            self._output.record(receipts)

    def _commit(self, receipts: Receipts, origin: Mapping[str, Any], temperature: float | None) -> dict[str, Any]:
        listed, texts, layout = list(each_receipt(receipts)), {}, None
        if temperature is None:
            properties = {"format_version": manifest.FORMAT_VERSION, **self._description}
            layout = table.Layout(self._job.shard_format.columns, properties)
        else:
            texts = blends.blend_files(shards_of(listed), temperature, self._output.folder.location)
        other_files = [table.FIRST_COMMIT] if layout else list(texts)
        built = manifest.build({**self._description, **origin}, listed, temperature, other_files)
        self._output.commit(receipts, built, texts, layout)
        manifest.log_warnings(built)
        return built
