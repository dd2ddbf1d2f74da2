#!/usr/bin/env bash
# Install warcmill with no compiler on the oldest and the newest Python that it supports, and run the demo on each.
# Arguments name other versions. One that is not on the PATH is taken from conda-forge into .tools.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
versions=("$@")
[[ $# -gt 0 ]] || versions=(3.11 3.14)
# pyspark is published only as source, which holds no code to compile.
wheels_only=(--only-binary :all: --no-binary pyspark)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

find_python() {
    local prefix="$root/.tools/python$1" installer
    if "python$1" -c '' 2>/dev/null; then
        echo "python$1"
        return
    fi
    if [[ ! -x "$prefix/bin/python" ]]; then
        if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
            echo "Python $1 is not on the PATH. Install it, or micromamba, mamba or conda, and run this again." >&2
            return 1
        fi
        rm -rf "$prefix"
        "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
            "python=$1" python-gil >&2
    fi
    echo "$prefix/bin/python"
}

.venv/bin/python -m build --outdir "$scratch" . >"$scratch/build.log" 2>&1 || {
    cat "$scratch/build.log" >&2
    exit 1
}

for version in "${versions[@]}"; do
    echo "Python $version: installing from wheels" >&2
    python=$(find_python "$version")
    venv="$scratch/$version"
    "$python" -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "${wheels_only[@]}" \
        --constraint requirements.lock "$scratch"/warcmill-*.whl
    # Away from the checkout, so that only what was installed can be imported.
    (cd "$venv" && bin/warcmill doctor && bin/warcmill demo --dir demo && bin/warcmill validate --dir demo)
    rm -rf "$venv"

    for platform in {x86_64,aarch64}-manylinux_2_34 aarch64-apple-darwin; do
        MACOSX_DEPLOYMENT_TARGET=15.0 .venv/bin/uv pip compile --quiet --python-version "$version" \
            --python-platform "$platform" "${wheels_only[@]}" --constraint requirements.lock pyproject.toml >/dev/null
        echo "Python $version: every library has a wheel for $platform" >&2
    done
done
