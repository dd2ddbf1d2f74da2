#!/usr/bin/env bash
# Put what the YARN tests need in .tools, since they run where there is no network. Name the parts that you want:
#   yarn      YARN's jars, from Maven Central
#   emr       what an EMR node is given: the wheels that `warcmill emr launch` stages, and the aws command
#   spark3    Spark 3.5, and its S3 connector
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PIP_DISABLE_PIP_VERSION_CHECK=1

# Runs the rest of its arguments to fill .tools/NAME, unless that was made for the same WHAT.
once() {
    local folder=$PWD/.tools/$1 what=$2
    shift 2
    [[ "$(cat "$folder/installed" 2>/dev/null)" != "$what" ]] || return 0
    echo "Installing $folder" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    "$@" "$folder"
    echo "$what" >"$folder/installed"
}

jars() {
    if ! command -v mvn >/dev/null; then
        echo "YARN comes from Maven Central. Install Maven, and run this again." >&2
        exit 1
    fi
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" mvn --quiet --batch-mode --file "$1" -DincludeScope=runtime \
        org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies -DoutputDirectory="$2"
}

wheels() {
    .venv/bin/python -c '
import pathlib, platform, sys
from warcmill.spark.emr.staging import download_wheels
download_wheels(pathlib.Path(sys.argv[1]), platform.machine())' "$1"
    rm "$1"/warcmill-*.whl # a launch makes its own
}

aws_command() {
    .venv/bin/python -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile awscli
}

spark() { .venv/bin/pip install --quiet --no-compile --target "$2" "pyspark==$1"; }

for part; do
    case $part in
        yarn) once yarn "$(cksum <tests/yarn/pom.xml)" jars tests/yarn/pom.xml ;;
        emr)
            once wheels "$({ cat pyproject.toml && .venv/bin/pip list; } | cksum)" wheels
            command -v aws >/dev/null || once aws awscli aws_command
            ;;
        spark3)
            once spark3 3.5.6 spark 3.5.6
            once s3a "$(cksum <tests/spark/s3a.xml)" jars tests/spark/s3a.xml
            ;;
        *) echo "$part is none of yarn, emr and spark3." >&2 && exit 2 ;;
    esac
done
