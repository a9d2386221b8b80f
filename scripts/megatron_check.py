"""Gives a folder's blends to megatron-core's own dataset builder, and checks the samples that it draws.

scripts/check-megatron runs this file in a Python that has torch. With `--make FOLDER`, it writes shards to try.
"""

import json
import os
import random
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

_SEQUENCE_LENGTH = 512
_SAMPLES = 2000
_BLENDS = {"train.blend": False, "validation.blend": True}


def make(folder: Path) -> None:
    """Tokenizes eight tables. One language in them has too few documents for a validation part of 0.001."""
    import equitok

    pick = random.Random(0)
    words = ["".join(pick.choices("abdegiklmnorstu", k=pick.randint(2, 8))) for _ in range(500)]
    tables = [folder / f"part-{number}.jsonl" for number in range(8)]
    for table in tables:
        rows = (
            {"lang": "en" if row % 500 else "sw", "text": " ".join(pick.choices(words, k=30))} for row in range(2000)
        )
        table.write_text("".join(json.dumps(row) + "\n" for row in rows))
    equitok.train({"en": [" ".join(words)] * 10}, out=folder / "run", vocab_size=600)
    equitok.tokenize(
        folder / "run", {None: tables}, folder / "shards", form="megatron", validation=0.001, temperature=3
    )


def build(folder: Path, manifest: dict[str, Any], cache: str) -> list[Any]:
    """Returns the training and validation datasets, as Megatron's pretraining scripts build them."""
    package = "megatron.core.datasets"
    gpt, utils = import_module(f"{package}.gpt_dataset"), import_module(f"{package}.utils")
    builder = import_module(f"{package}.blended_megatron_dataset_builder").BlendedMegatronDatasetBuilder
    distributed = import_module("torch.distributed")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    files = [folder / name for name in _BLENDS]
    blends = [utils.get_blend_from_list(file.read_text().split()) if file.exists() else None for file in files]
    config = gpt.GPTDatasetConfig(
        random_seed=1,
        sequence_length=_SEQUENCE_LENGTH,
        blend_per_split=[*blends, None],
        path_to_cache=cache,
        tokenizer=SimpleNamespace(
            eod=manifest["eos_id"], vocab_size=manifest["vocab_size"], unique_identifiers=manifest["tokenizer_sha256"]
        ),
        reset_position_ids=False,
        reset_attention_mask=False,
        eod_mask_loss=False,
        create_attention_mask=False,
    )
    return list(builder(gpt.GPTDataset, [_SAMPLES, _SAMPLES, 0], lambda: True, config).build()[:2])


def check(name: str, dataset: Any, manifest: dict[str, Any]) -> None:
    """Exits with a message unless the dataset has the manifest's shards, and draws each language by its part."""
    parts = getattr(dataset, "datasets", [dataset])
    listed = [manifest["shards"][f"{Path(part.dataset_path).name}.bin"] for part in parts]
    for part, shard in zip(parts, listed, strict=True):
        found = len(part.dataset), int(part.dataset.sequence_lengths.sum()), _BLENDS[name]
        if found != (shard["documents"], shard["tokens"], shard["validation"]):
            sys.exit(f"{part.dataset_path} is not as the manifest describes it.")
    drawn: Counter[str] = Counter()
    for number in range(_SAMPLES):
        sample = dataset[number]
        drawn[listed[sample.get("dataset_id", 0)]["lang"]] += 1
        ids = sample["tokens"]
        if len(ids) != _SEQUENCE_LENGTH or ids.min() < 0 or ids.max() >= manifest["vocab_size"]:
            sys.exit(f"Sample {number} of {name} has the wrong length, or an id out of range.")
    wanted = {shard["lang"]: manifest["languages"][shard["lang"]]["part"] for shard in listed}
    for lang, part in sorted(wanted.items()):
        expected, share = part / sum(wanted.values()), drawn[lang] / _SAMPLES
        print(f"{name}: {lang} has {share:.1%} of {_SAMPLES} samples, and should have {expected:.1%}")
        if abs(share - expected) > (1 + len(parts)) / _SAMPLES:  # each shard's count is rounded
            sys.exit(f"{name} does not draw {lang} by its part.")


def main(arguments: list[str]) -> None:
    folder = Path(arguments[-1])
    if arguments[0] == "--make":
        make(folder)
        return
    manifest = json.loads((folder / "manifest.json").read_bytes())
    with TemporaryDirectory() as cache:
        for name, dataset in zip(_BLENDS, build(folder, manifest, cache), strict=True):
            if name == "train.blend" or manifest["validation_tokens"]:
                check(name, dataset, manifest)
    print("Megatron builds the datasets and draws from them.")


if __name__ == "__main__":
    main(sys.argv[1:])
