import json
from pathlib import Path

import model_tools
import specimens
from equitok import formats
from equitok.model.resizing import resized


def test_transformers_loads_adapted_models_and_old_tokens_keep_their_logits(tmp_path):
    formats.write_folder(resized(specimens.definition("gpt2"), 500), tmp_path / "old")
    script = Path(__file__).with_name("with_torch.py")
    results = json.loads(model_tools.run("python", script, tmp_path / "old", specimens.folder("phrases"), tmp_path))
    assert len(results) == 9
    for kind, result in results.items():
        assert result.pop("change in logits") < 1e-5, kind
        assert result == {"faults": [], "same type": True, "same ids": True, "ends": True, "generates": True}, kind
