import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import equitok
import prose
import runs

ROOT = Path(__file__).parents[1]


def test_the_wheel_built_from_the_sdist_installs_and_trains_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*-abi3-*.whl")
    assert {"equitok/py.typed", "equitok/recipes/sarf.toml"} <= set(zipfile.ZipFile(wheel).namelist())

    # The new environment borrows this one's dependencies as a plain path, which leaves out the editable install.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    install = [sys.executable, "-m", "pip", "--python", tmp_path / "env/bin/python", "install", "--no-deps", wheel]
    subprocess.run(install, env=environment, check=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def installed(program, *arguments):
        return subprocess.check_output(
            [tmp_path / "env/bin" / program, *arguments], cwd=tmp_path, env=environment, text=True
        )

    assert installed("python", "-c", "import equitok; print(equitok.__file__)").startswith(str(packages))
    assert installed("equitok", "--version") == f"equitok {equitok.__version__}\n"
    flags = [*runs.SMALL_SARF_FLAGS, *runs.lang_flags(prose.write(tmp_path / "text"))]
    assert "(700 tokens)" in installed("equitok", "train", "--in-process", "--out=run", *flags)
    assert (
        installed("python", "-c", "import equitok; print(equitok.Tokenizer.from_default().vocab_size > 256)")
        == "True\n"
    )
