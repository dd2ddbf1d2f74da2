"""What the status of a robots.txt response means for the host (RFC 9309, 2.3.1)."""

from enum import Enum


class Access(Enum):
    USE_RULES = "use_rules"
    ALLOW_ALL = "allow_all"
    DEFER = "defer"


def policy_for_status(status: int) -> Access:
    """The policy for the last response. A redirect that was followed no further makes the file unavailable."""
    if 200 <= status < 300:
        return Access.USE_RULES
    # The RFC would let 429 pass as permission, but a server that sends it is asking for less.
    if 300 <= status < 500 and status != 429:
        return Access.ALLOW_ALL
    return Access.DEFER
