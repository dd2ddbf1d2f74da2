"""A loopback web that can be cut off. The kernel drops its packets, as a dead router would."""

import ctypes
import socket
import struct
import sys
from contextlib import suppress

import pytest

from warcmill.cli.demo import LoopbackWeb

_SO_ATTACH_FILTER, _SO_DETACH_FILTER = 26, 27
_DROP_ALL = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # the BPF program "return 0"


class CuttableWeb(LoopbackWeb):
    """With `servfail`, its name server answers every question with that, as one does that has lost its upstream."""

    servfail = False

    def cut(self, *, web=True, dns=True):
        if sys.platform != "linux":
            pytest.skip("packets are dropped by a socket filter of Linux")
        for sock in self._sockets():
            if dns if sock.type == socket.SOCK_DGRAM else web:
                program = struct.pack("HP", 1, ctypes.addressof(_DROP_ALL))
                with suppress(OSError):  # it has just been closed
                    sock.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)

    def restore(self):
        self.servfail = False
        for sock in self._sockets():
            with suppress(OSError):
                sock.setsockopt(socket.SOL_SOCKET, _SO_DETACH_FILTER, 0)

    def _sockets(self):
        with self._lock:
            return [sock for sock in (*self._listener._sockets, *self._connections) if sock.family == socket.AF_INET]

    def _answer_dns(self, server):
        if not self.servfail:
            return super()._answer_dns(server)
        packet, client = server.recvfrom(4096)
        return server.sendto(packet[:2] + b"\x81\x82" + packet[4:], client)
