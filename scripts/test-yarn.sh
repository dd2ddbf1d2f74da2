#!/usr/bin/env bash
# Run pytest, with these arguments, in namespaces of its own. YARN has no login, so it may listen only where there is
# no network but loopback. Whatever the tests start ends with them.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:/usr/sbin:/sbin:$PWD/.tools/aws/bin
unset PYTHONDONTWRITEBYTECODE # or each of many processes would compile what it imports

refuse() {
    echo "test-yarn: $*" >&2
    exit 2
}

# EMR's bootstrap script installs into /opt. The tests get one that they may write to, with all that the real one holds.
private_opt() {
    local entry scratch=$PWD/.tools/opt
    mkdir -p "$scratch"
    mount -t tmpfs -o mode=755 opt "$scratch"
    for entry in /opt/*; do
        if [[ -d $entry && $entry != /opt/warcmill ]]; then
            mkdir "$scratch/${entry##*/}"
            mount --rbind "$entry" "$scratch/${entry##*/}"
        fi
    done
    mount --no-mtab --move "$scratch" /opt
}

if [[ $$ == 1 && ${WARCMILL_YARN_TESTS:-} == starting ]]; then
    ip link set lo up
    .venv/bin/python -c 'import socket; socket.sethostname("localhost")'
    private_opt
    # Not by exec: as the first process, this shell also reaps the orphans.
    WARCMILL_YARN_TESTS=isolated .venv/bin/pytest "$@"
    exit
fi

[[ $(uname) == Linux ]] || refuse "These tests need Linux, for its network namespaces."
for program in unshare mount ip; do
    command -v "$program" >/dev/null || refuse "$program was not found. Install util-linux and iproute2."
done
isolated=(unshare --net --mount --uts --pid --fork --kill-child --mount-proc)
((EUID == 0)) || isolated+=(--map-root-user)
reason=$("${isolated[@]}" ip link set lo up 2>&1) ||
    refuse "YARN is started only in a network namespace, and this system gives $(id -un) none ($reason)." \
        "Run as root outside a container, or allow user namespaces: sysctl user.max_user_namespaces," \
        "and on Ubuntu kernel.apparmor_restrict_unprivileged_userns."
WARCMILL_YARN_TESTS=starting exec "${isolated[@]}" bash scripts/test-yarn.sh "$@"
