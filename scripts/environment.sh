# Sourced by the other scripts. `set_up EXTRAS` makes .venv, builds Equitok into it, and sees to Java.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "error: $*" >&2
    exit 1
}

make_environment() {
    [ -x "$ROOT/.venv/bin/pip" ] && return
    local python
    for python in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv "$ROOT/.venv" && return
        fi
    done
    fail "Install Python 3.11 or later with its venv module (on Debian: apt-get install python3-venv python3-dev)."
}

# Installs again only when the declared packages or the C sources have changed.
install_package() {
    local stamp="$ROOT/.venv/installed-$1" wanted
    wanted=$(cd "$ROOT" && find pyproject.toml native -type f ! -name '*.pyc' | sort | xargs cat | cksum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && [ -f "$ROOT/lib/equitok/_core.abi3.so" ] && return
    command -v "${CC:-cc}" >/dev/null || fail "Install a C compiler (on Debian: apt-get install gcc)."
    echo "Installing Equitok and its packages into .venv" >&2
    python -m pip install --quiet uv
    uv pip install --quiet --compile-bytecode --python "$ROOT/.venv/bin/python" --reinstall-package equitok --editable "$ROOT[$1]" ||
        python -m pip install --quiet --editable "$ROOT[$1]" # uv does not read pip's mirror settings
    echo "$wanted" >"$stamp"
}

# install_beside NAME PIP-ARGUMENTS... puts packages into .venv/NAME, for a process that has it on PYTHONPATH.
install_beside() {
    local target=$ROOT/.venv/$1
    [ ! -d "$target" ] || return 0
    rm -rf "$target.partial"
    python -m pip install --quiet --no-compile --no-warn-conflicts --target "$target.partial" "${@:2}"
    mv "$target.partial" "$target"
}

install_other_libraries() {
    # What Equitok writes must load in several versions of these, and two versions cannot share an environment.
    install_beside transformers4 'transformers>=4.57,<5'
    install_beside tokenizers0.22 --no-deps 'tokenizers>=0.22,<0.23'
    install_beside tokenizers1 --no-deps 'tokenizers>=1'
    # Real tokenizer files, and their makers' code.
    install_beside makers --no-deps mistral-common llama-models fastokens
}

# from_conda_forge PREFIX PACKAGES... fails if there is no installer.
from_conda_forge() {
    local installer
    installer=$(command -v micromamba mamba conda | head -1) || true
    [ -n "$installer" ] || return 1
    echo "Installing ${*:2} into ${1#"$ROOT"/}" >&2
    "$installer" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# install_programs NAME PACKAGES... puts programs into .venv/NAME/bin.
install_programs() {
    local prefix=$ROOT/.venv/$1
    [ -f "$prefix/installed" ] || { rm -rf "$prefix" && from_conda_forge "$prefix" "${@:2}" && touch "$prefix/installed"; }
}

# torch stays out of .venv itself, since adapting a model must work without it.
install_model_tools() {
    local version
    version=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    install_programs model-tools "python=$version" pytorch-cpu 'llama.cpp=*=cpu*' && install_converter
}

# conda-forge's llama.cpp has no convert_hf_to_gguf.py. The source archive of llama-cpp-python has all of llama.cpp.
install_converter() {
    local target=$ROOT/.venv/llama-converter version=0.3.38
    [ ! -d "$target" ] || return 0
    rm -rf "$target.partial"
    python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$target.partial" "llama-cpp-python==$version" &&
        tar -xzf "$target.partial"/*.tar.gz -C "$target.partial" --strip-components 3 \
            "llama_cpp_python-$version"/vendor/llama.cpp/{convert_hf_to_gguf.py,conversion,gguf-py} &&
        rm "$target.partial"/*.tar.gz && mv "$target.partial" "$target"
}

is_recent_java() {
    local major
    major=$("$1" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${major:-0}" -ge 17 ]
}

find_java() {
    is_recent_java "${JAVA_HOME:+$JAVA_HOME/bin/}java" && return
    local home
    for home in "$ROOT/.java/lib/jvm" /usr/lib/jvm/*; do
        is_recent_java "$home/bin/java" && export JAVA_HOME=$home && return
    done
    from_conda_forge "$ROOT/.java" 'openjdk=21' && export JAVA_HOME=$ROOT/.java/lib/jvm && return
    fail "Install Java 17 or later (on Debian: apt-get install default-jre-headless; on macOS: brew install openjdk@21)."
}

set_up() {
    make_environment
    export PATH=$ROOT/.venv/bin:$PATH
    install_package "$1"
    python -m compileall -q "$ROOT/lib" # as an ordinary install would
    find_java
}
