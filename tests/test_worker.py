import resource
import socket
import sys
import time
from functools import partial

import pytest

from warcmill.memory import MIB, parser_memory
from warcmill.worker import Worker


def slow_upper():
    return lambda text: time.sleep(0.3) or text.upper()


def spare_memory(_ballast):
    def spare():
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[5]) * resource.getpagesize()
        return resource.getrlimit(resource.RLIMIT_DATA)[0] - used

    return spare


def test_a_call_outlasts_the_programs_default_socket_timeout():
    socket.setdefaulttimeout(0.05)
    try:
        with Worker(slow_upper, 5) as worker:
            assert worker.call("a") == "A"
    finally:
        socket.setdefaulttimeout(None)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
def test_what_the_function_brings_along_is_not_taken_from_its_memory():
    with Worker(partial(spare_memory, bytes(64 * MIB)), 5) as worker:
        assert worker.call() > parser_memory() - 16 * MIB
