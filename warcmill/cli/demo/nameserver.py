"""Answers A and AAAA questions from a table (RFC 1035)."""

import struct
from collections.abc import Mapping
from ipaddress import ip_address
from typing import NamedTuple

TTL = 300
_HEADER_SIZE = 12
_RECORD_TYPES = {4: 1, 6: 28}  # by IP version
_ANSWER_FLAGS, _NO_SUCH_NAME = 0x8580, 3


class Question(NamedTuple):
    """The question in a DNS query."""

    name: str
    record_type: int
    end: int  # its offset in the packet

    @property
    def asks_for_ipv4(self) -> bool:
        return self.record_type == _RECORD_TYPES[4]


def read_question(packet: bytes) -> Question | None:
    """Parse a DNS query, or return None if it is cut short."""
    labels, at = [], _HEADER_SIZE
    while at < len(packet) and (size := packet[at]):
        labels.append(packet[at + 1 : at + 1 + size].decode("latin-1").lower())
        at += 1 + size
    if at + 5 > len(packet):
        return None
    return Question(".".join(labels), int.from_bytes(packet[at + 1 : at + 3]), at + 5)


def answer(packet: bytes, question: Question, addresses: Mapping[str, str]) -> bytes:
    """Build the response to a query from a table of IP addresses by name."""
    flags, record = _ANSWER_FLAGS, b""
    if question.name not in addresses:
        flags |= _NO_SUCH_NAME
    elif _RECORD_TYPES[(address := ip_address(addresses[question.name])).version] == question.record_type:
        name_pointer = 0xC000 | _HEADER_SIZE
        record = struct.pack("!HHHIH", name_pointer, question.record_type, 1, TTL, len(address.packed)) + address.packed
    header = packet[:2] + struct.pack("!5H", flags, 1, bool(record), 0, 0)
    return header + packet[_HEADER_SIZE : question.end] + record
