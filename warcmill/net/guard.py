"""Which addresses a crawl may connect to. Anyone can put a link on a page, or point a name at our own network."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from warcmill.errors import UsageError

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def _networks(*ranges: str) -> tuple[Network, ...]:
    return tuple(ip_network(text) for text in ranges)


# `allow_private` does not open these.
_RESTRICTED = _networks(
    "0.0.0.0/8",
    "169.254.0.0/16",
    "224.0.0.0/4",
    "255.255.255.255/32",
    "::/128",
    "fe80::/10",
    "ff00::/8",
    # Metadata services that lie outside the link-local ranges.
    "100.100.100.200/32",  # Alibaba
    "168.63.129.16/32",  # Azure
    "192.0.0.192/32",  # Oracle
    "fd00:42::42/128",  # Scaleway
    "fd00:c1::a9fe:a9fe/128",  # Oracle
    "fd00:ec2::/32",  # AWS
    "fd00:a9fe:a9fe::1/128",  # Linode
    "fd20:ce::254/128",  # Google
)
# Our own list, because the answers of `is_global` differ between patch releases of Python.
_PRIVATE = _networks(
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "240.0.0.0/4",
    "2001::/23",
    "2001:db8::/32",
    "3fff::/20",
    # Everything outside 2000::/3.
    "::/3",
    "4000::/2",
    "8000::/1",
)
_ROUTED_TO_IPV4 = _networks("::ffff:0:0/96", "64:ff9b::/96")
# Private themselves, and a local translator may pass them on to the IPv4 address in their last 32 bits.
_MAY_REACH_IPV4 = _networks("::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48")


class AddressGuard:
    """Keeps requests to public IP addresses, and to the private ones that the settings allow."""

    def __init__(self, allow_private: bool, allow_ranges: Sequence[str] = ()) -> None:
        self.allow_private = allow_private
        self._named = tuple(map(_parse_range, allow_ranges))

    def allows(self, address: str) -> bool:
        """Whether we may connect there. Anything but a plain IPv4 or IPv6 address is refused."""
        return _allows(address, self.allow_private, self._named)


def _parse_range(text: str) -> Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError:
        raise UsageError(f"{text!r} is not an address range. Write one like 10.1.0.0/16 or fd12::/64.") from None


@lru_cache(maxsize=1 << 15)
def _allows(text: str, allow_private: bool, named: tuple[Network, ...]) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    return "%" not in text and all(_is_open(each, allow_private, named) for each in _destinations(address))


def _destinations(address: Address) -> tuple[Address, ...]:
    """Where a packet to the address may arrive."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return (address,)
    if address.sixtofour is not None:
        return (address.sixtofour,)
    embedded = IPv4Address(address.packed[-4:])
    if _holding(address, _ROUTED_TO_IPV4):
        return (embedded,)
    return (address, embedded) if _holding(address, _MAY_REACH_IPV4) else (address,)


def _is_open(address: Address, allow_private: bool, named: tuple[Network, ...]) -> bool:
    named_ranges = _holding(address, named)
    if restricted := _holding(address, _RESTRICTED):
        # A wider range, such as fc00::/7, must not open a metadata service by accident.
        return any(network.prefixlen >= restricted[0].prefixlen for network in named_ranges)
    return allow_private or bool(named_ranges) or not _holding(address, _PRIVATE)


def _holding(address: Address, networks: tuple[Network, ...]) -> list[Network]:
    return [network for network in networks if address in network]
