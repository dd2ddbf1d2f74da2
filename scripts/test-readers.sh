#!/usr/bin/env bash
# Crawl real pages on loopback, and check that other people's readers count what we count. Arguments go to pytest.
# The readers go in .tools/readers. It needs Java, Maven, libmagic, and a folder of HTML: WARCMILL_PAGES, by default
# Debian's python3-doc.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=.tools/readers
jwarc=0.32.0

# pywb pins old versions of much that the others need, so it lives apart.
install() {
    local venv="$tools/$1"
    shift
    [[ "$(cat "$venv/installed" 2>/dev/null)" == "$*" ]] && return
    echo "Installing $* in $venv" >&2
    .venv/bin/python -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
    echo "$*" >"$venv/installed"
}

install pywb pywb==2.10.0 'setuptools<80'
install others cdxj-indexer==1.5.0 cdx_toolkit==0.9.39 'datatrove[io]==0.10.1' pandas 'setuptools<80'

if [[ ! -f "$tools/jars/jwarc-$jwarc.jar" ]]; then
    if ! command -v mvn >/dev/null; then
        echo "jwarc comes from Maven Central. Install Maven, or put jwarc-$jwarc.jar in $tools/jars." >&2
        exit 1
    fi
    mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
        -Dartifact="org.netpreserve:jwarc:$jwarc" -DoutputDirectory="$tools/jars"
fi

WARCMILL_READERS="$PWD/$tools" JWARC="$PWD/$tools/jars/jwarc-$jwarc.jar" exec .venv/bin/pytest tests/readers "$@"
