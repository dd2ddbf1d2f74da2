#!/usr/bin/env bash
# Put the OpenSearch server that the tests of export use in .tools/opensearch. It comes from Maven Central.
set -euo pipefail

version=2.19.6
tools="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools"
[[ ! -d "$tools/opensearch" ]] || exit 0

if ! command -v mvn >/dev/null; then
    echo "OpenSearch comes from Maven Central. Install Maven, and run this again." >&2
    exit 1
fi
mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy -DoutputDirectory="$tools" \
    -Dartifact="org.opensearch.distribution.integ-test-zip:opensearch:$version:zip"
python3 -m zipfile --extract "$tools/opensearch-$version.zip" "$tools"
chmod +x "$tools/opensearch-$version"/bin/*
rm "$tools/opensearch-$version.zip"
mv "$tools/opensearch-$version" "$tools/opensearch"
