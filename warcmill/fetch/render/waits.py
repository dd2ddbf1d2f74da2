"""What a deferred page waits for. It is kept as the reason in the page's row, where `explain` shows it."""

import re
from typing import NamedTuple

_FORM = re.compile(r"rendering waits \(try (\d+), round (\d+)\) for (.*)")
_NOTHING = "the next round"
_URLS_KEPT = 5


class Wait(NamedTuple):
    tries: int = 0  # renderings so far
    rounds: int = 0  # since the last of those
    urls: tuple[str, ...] = ()

    def __str__(self) -> str:
        subject = " ".join(self.urls[:_URLS_KEPT]) or _NOTHING
        return f"rendering waits (try {self.tries}, round {self.rounds}) for {subject}"

    @classmethod
    def of(cls, reason: str | None) -> "Wait":
        if not (found := _FORM.fullmatch(reason or "")):
            return cls()
        return cls(int(found[1]), int(found[2]), () if found[3] == _NOTHING else tuple(found[3].split()))
