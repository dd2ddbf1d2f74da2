"""A private network with nothing in it but loopback, and its name server."""

import os
import select
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_INSIDE = "WARCMILL_BENCHMARK_ISOLATED"


def require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise SystemExit(f"This benchmark needs {', '.join(missing)}. docs/internals/benchmarks.md names the packages.")


def isolate() -> None:
    """Starts this program again in namespaces of its own. There, all that it starts ends with it."""
    if not os.environ.get(_INSIDE):
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        require("unshare", "mount", "ip", "nginx")
        env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        flags = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        flags += ["--map-root-user"] if os.geteuid() else []
        os.execvpe("unshare", ["unshare", *flags, sys.executable, *sys.orig_argv[1:]], env | {_INSIDE: "1"})
    if os.getpid() != 1:
        raise SystemExit(f"Unset {_INSIDE}: this process is not in the benchmark's namespaces.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    files = {"resolv.conf": "nameserver 127.0.0.1\n", "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n"}
    for name, text in files.items():
        with tempfile.NamedTemporaryFile("w", buffering=1) as file:
            file.write(text)
            subprocess.run(["mount", "--bind", file.name, f"/etc/{name}"], check=True)


@contextmanager
def name_server(addresses: Mapping[str, str], latency: float) -> Iterator[None]:
    done = threading.Event()

    def serve() -> None:
        while not done.is_set():
            if select.select([sock], [], [], 0.1)[0]:
                query, peer = sock.recvfrom(4096)
                if latency:
                    threading.Timer(latency, send, (answer(addresses, query), peer)).start()
                else:
                    send(answer(addresses, query), peer)

    def send(data: bytes, peer: tuple[str, int]) -> None:
        if not done.is_set():
            sock.sendto(data, peer)

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        sock.bind(("127.0.0.1", 53))
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def answer(addresses: Mapping[str, str], query: bytes) -> bytes:
    """An A record for a name that we have, and NXDOMAIN for any other."""
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1").lower())
        at += query[at] + 1
    name, record = ".".join(labels), b""
    if query[at + 1 : at + 3] == b"\0\1" and name in addresses:
        record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 3600, 4) + socket.inet_aton(addresses[name])
    flags = 0x8180 if name in addresses else 0x8183
    return query[:2] + struct.pack("!HHHHH", flags, 1, bool(record), 0, 0) + query[12 : at + 5] + record
