#!/bin/bash
# EMR runs this on every node, also on one that replaces a lost spot machine. It installs what
# `warcmill emr launch` has staged, and needs S3 but no package index.
#
#   bootstrap.sh s3://bucket/crawl/emr/launches/ID/node /opt/warcmill
set -euo pipefail

usage="usage: bootstrap.sh S3_FOLDER INSTALL_FOLDER"
staged=${1:?$usage}
home=${2:?$usage}

umask 022 # YARN runs the tasks as another user
command -v python3.11 >/dev/null || sudo dnf install --assumeyes python3.11
mkdir -p "$home" 2>/dev/null || sudo install -d -o "$(id -un)" "$home"

aws s3 cp --recursive --only-show-errors "${staged%/}/" "$home/"
if [ ! -d "$home/wheels" ]; then
    echo "Nothing is staged at $staged. Run warcmill emr launch again." >&2
    exit 1
fi

python3.11 -m venv "$home/venv"
python=$home/venv/bin/python
"$python" -m pip install --quiet --disable-pip-version-check --no-index --no-deps --no-compile "$home"/wheels/*.whl
rm -r "$home/wheels"

# A wheel that does not load here should fail the node now, not its tasks later. This also compiles
# what they import, which they have no right to store.
"$python" -I -c 'import warcmill.jobs.crawl, warcmill.storage.s3; print("warcmill", warcmill.__version__, "is installed")'
