"""What has been learnt of one host, which is kept in its row, and which of its URLs that holds back."""

import json
import zlib
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import mmh3
import numpy as np

from warcmill.crawldb import sharing
from warcmill.fetch.traps.parts import ANY, PARAMETER, TWIN, Part, looks_random, parts_of, without
from warcmill.urls import origin_of, target_of
from warcmill.urls.patterns import features_of, parameter_count, pattern_of

# A part is a trap after so many URLs in a row that were no different without it, and more for each one that was.
_SAME_NEEDED, _FOR_EACH_DIFFERENT = 3, 5
_VALUES_KEPT, _BASES_KEPT, _PATTERNS_KEPT = 12, 8, 30
# A pattern with a query is a trap after so many URLs in a row that gave nothing new, and twice all that it has given.
_IDLE_NEEDED = 12
# One URL in this many times the evidence is still fetched, so the samples grow as the root of the URLs held back.
_SAMPLING = 4
_MAX_TRIALS, _MAX_PATTERNS, _MAX_CACHED = 300, 300, 2000
_MAX_REPEATED = 2000
_PRIOR_REQUESTS = 2
_MIN_REQUESTS_STORED = 10


class Held(NamedTuple):
    """Why a URL is held back, and what to fetch in its place."""

    trap: str
    substitute: str | None = None


@dataclass(slots=True)
class Trial:
    """The evidence on whether URLs are the same without one part."""

    same: float = 0  # since the last that was not
    different: int = 0
    values: list[str] = field(default_factory=list)  # with which they were the same
    patterns: list[str] = field(default_factory=list)
    bases: list[int] = field(default_factory=list)  # checksums of the URLs that they were the same as
    example: str = ""
    can_go: bool = False  # A URL without it has given the same page.
    kept_value: str | None = None  # If a URL without it has failed, substitutes have this value instead.

    @property
    def is_trap(self) -> bool:
        return self.same >= _SAME_NEEDED + _FOR_EACH_DIFFERENT * self.different

    def covers(self, part: Part, pattern: str) -> bool:
        """A value that is a new word gets a try, as does anything else in a new pattern."""
        if part.value == self.kept_value:
            return False
        if part.is_word:
            return part.value[:60] in self.values or len(self.values) >= _VALUES_KEPT
        is_general = part.value[:60] in self.values or len(self.values) >= _SAME_NEEDED
        is_anywhere = part.kind == TWIN or part.key == ANY or len(self.patterns) >= _PATTERNS_KEPT
        return is_general and (is_anywhere or pattern in self.patterns)


@dataclass(slots=True)
class Yield:
    """What the new URLs of a pattern have brought."""

    requests: int = 0
    gain: float = 0  # the sum of each page's, which is from 0 to 1
    idle: int = 0  # the last so many gave nothing new


class SiteTraps:
    """One host's evidence, and the traps and weights of patterns that follow from it."""

    def __init__(self, row: dict[str, Any]) -> None:
        self.revoked = False  # A trap has turned out to be none, and whoever holds URLs back for it has yet to hear.
        stored = json.loads(row.get("trials") or "{}")
        self._trials = {name: Trial(*values) for name, values in stored.get("parts", {}).items()}
        # The hashes of lines and links that pages with a query have repeated, so that the next round knows them too.
        self.repeated = dict.fromkeys(np.frombuffer(b64decode(stored.get("repeated", "")), "<i4").tolist())
        self._yields: dict[str, Yield] = {}
        self._of_features: defaultdict[str, Yield] = defaultdict(Yield)
        self._traps = {trap["name"] for trap in row.get("traps") or ()}
        self._verdicts: dict[str, Held | None] = {}
        for one in row.get("patterns") or ():
            self._add(one["pattern"], one["requests"], one["gain"]).idle = one["idle"]

    @property
    def has_traps(self) -> bool:
        return bool(self._traps)

    def is_trap(self, part: Part) -> bool:
        return part.name in self._traps or part.full_name in self._traps

    def is_on_trial(self, part: Part) -> bool:
        return part.name in self._trials

    def held(self, url: str) -> Held | None:
        """Whether a new URL lies in a trap, and is not one of those that are fetched as samples."""
        if not self._traps:
            return None
        if url not in self._verdicts:
            if len(self._verdicts) >= _MAX_CACHED:
                self._verdicts.clear()
            self._verdicts[url] = self._verdict(url)
        return self._verdicts[url]

    def requests(self, pattern: str) -> int:
        return self._yields[pattern].requests if pattern in self._yields else 0

    def mean_gain(self, pattern: str) -> float:
        """Until it has had requests of its own, a pattern is taken to be like the worst that it has a part of."""
        alike = (self._of_features[name] for name in features_of(pattern) if name in self._of_features)
        prior = min((_mean(one, sharing.FIRST_YIELD) for one in alike), default=sharing.FIRST_YIELD)
        return _mean(self._yields[pattern], prior) if pattern in self._yields else prior

    def weight(self, pattern: str) -> float:
        return sharing.weight_of(self.mean_gain(pattern), parameter_count(pattern))

    def note_gain(self, pattern: str, gain: float, *, is_idle: bool) -> None:
        if len(self._yields) >= 2 * _MAX_PATTERNS:
            self._yields = dict(self._largest_patterns())
        own = self._add(pattern, 1, gain)
        own.idle = own.idle + 1 if is_idle else 0
        if "?" in pattern:
            self._set(f"pattern {pattern}", own.idle >= max(_IDLE_NEEDED, 2 * (own.requests - own.idle)))

    def note_same(self, part: Part, url: str, base: str, *, strength: float, strength_if_again: float) -> None:
        """Notes that `url` was no different from `base`, which lacks the part. One base again may count for less."""
        if part.kind == TWIN and Part(TWIN, part.value, part.key).name in self._traps:
            return
        checksum = zlib.crc32(base.encode())
        for name in _names(part):
            if name not in self._trials and len(self._trials) >= _MAX_TRIALS:
                self._forget_weakest()
            trial = self._trials.setdefault(name, Trial())
            trial.same += strength_if_again if checksum in trial.bases else strength
            trial.values = _with(trial.values, part.value[:60], _VALUES_KEPT)
            trial.patterns = _with(trial.patterns, pattern_of(url), _PATTERNS_KEPT)
            trial.bases = _with(trial.bases, checksum, _BASES_KEPT)
            trial.example = f"{url[:200]} is {base[:200]}"
            self._set(name, trial.is_trap)

    def note_repeated(self, hashes: list[int]) -> None:
        self.repeated.update(dict.fromkeys(hashes[:_MAX_REPEATED]))
        for oldest in list(islice(self.repeated, max(0, len(self.repeated) - _MAX_REPEATED))):
            del self.repeated[oldest]

    def note_substitute(self, part: Part, *, has_worked: bool) -> None:
        """Once one has worked, a substitute that fails is only a broken link."""
        trials = [self._trials[name] for name in _names(part) if name in self._trials]
        if has_worked:
            for trial in trials:
                trial.can_go = True
        elif self.is_trap(part) and not any(trial.can_go for trial in trials):
            for trial in trials:
                trial.kept_value = part.value if part.kind == PARAMETER and trial.kept_value is None else None
            self.note_different(part)

    def note_different(self, part: Part) -> None:
        for name in _names(part):
            if name in self._trials or (name == part.name and len(self._trials) < _MAX_TRIALS):
                trial = self._trials.setdefault(name, Trial())
                trial.same, trial.different = 0, trial.different + 1
                self._set(name, False)

    def columns(self) -> dict[str, Any]:
        """Its columns of the host's row. Most hosts of a wide crawl have too few pages to need any."""
        is_worth_it = self._traps or sum(one.requests for one in self._yields.values()) >= _MIN_REQUESTS_STORED
        patterns = [
            {"pattern": name, "requests": one.requests, "gain": one.gain, "idle": one.idle, "weight": self.weight(name)}
            for name, one in (self._largest_patterns() if is_worth_it else ())
        ]
        trials = {
            "parts": {name: astuple(trial) for name, trial in self._trials.items()},
            "repeated": b64encode(np.array(list(self.repeated), "<i4").tobytes()).decode() if is_worth_it else "",
        }
        return {
            "patterns": patterns,
            "traps": [{"name": name, "evidence": self._evidence(name)} for name in sorted(self._traps)],
            "trials": json.dumps(trials) if any(trials.values()) else None,
        }

    def _verdict(self, url: str) -> Held | None:
        pattern, chance = pattern_of(url), mmh3.hash(url, signed=False) / 2**32
        found = {part: name for part in self._parts(url) if (name := self._trap_over(part, pattern))}
        if found:
            name = next(iter(found.values()))
            if chance * _SAMPLING * self._trials[name].same > 1:
                kept = {part: value for part, one in found.items() if (value := self._trials[one].kept_value)}
                for part, value in kept.items():
                    url = url.replace(f"{part.key}={part.value}", f"{part.key}={value}", 1)
                return Held(name, without(url, found.keys() - kept))
        elif (name := f"pattern {pattern}") in self._traps and chance * _SAMPLING * self._yields[pattern].idle > 1:
            return Held(name)
        return None

    def _parts(self, url: str) -> Iterator[Part]:
        front = f"{TWIN} {origin_of(url)} of "
        for name in sorted(name for name in self._traps if name.startswith(front))[:1]:
            yield Part(TWIN, origin_of(url), name.removeprefix(front))
        if target_of(url) != "/":
            yield from parts_of(url)

    def _trap_over(self, part: Part, pattern: str) -> str | None:
        if part.name in self._traps and self._trials[part.name].covers(part, pattern):
            return part.name
        is_known = part.full_name in self._traps and self._trials[part.full_name].covers(part, pattern)
        return part.full_name if is_known else None

    def _set(self, name: str, is_trap: bool) -> None:
        if is_trap:
            self._traps.add(name)
        elif name in self._traps:
            self._traps.remove(name)
            self.revoked = True
        else:
            return
        self._verdicts.clear()

    def _add(self, pattern: str, requests: int, gain: float) -> Yield:
        own = self._yields.setdefault(pattern, Yield())
        names = [name for name in features_of(pattern) if name in self._of_features or len(self._of_features) < 1000]
        for one in own, *map(self._of_features.__getitem__, names):
            one.requests += requests
            one.gain += gain
        return own

    def _largest_patterns(self) -> list[tuple[str, Yield]]:
        ranked = sorted(self._yields.items(), key=lambda pair: (-pair[1].requests, pair[0]))
        return [
            pair for number, pair in enumerate(ranked) if number < _MAX_PATTERNS or f"pattern {pair[0]}" in self._traps
        ]

    def _forget_weakest(self) -> None:
        name = min(self._trials, key=lambda name: self._trials[name].same + self._trials[name].different)
        del self._trials[name]
        self._set(name, False)

    def _evidence(self, name: str) -> str:
        if name in self._trials:
            trial = self._trials[name]
            return f"{trial.same:.0f} URLs in a row were no different without it. For example, {trial.example}"
        own = self._yields[name.removeprefix("pattern ")]
        return f"The last {own.idle:,} of its {own.requests:,} URLs that were fetched gave no new text and no new links"


def _names(part: Part) -> list[str]:
    """A parameter that matters may still have one value that does not, such as its default."""
    return [part.name, part.full_name] if part.kind == PARAMETER and not looks_random(part.value) else [part.name]


def _mean(counted: Yield, prior: float) -> float:
    return (counted.gain + _PRIOR_REQUESTS * prior) / (counted.requests + _PRIOR_REQUESTS)


def _with(values: list[Any], value: object, most: int) -> list[Any]:
    return values if value in values else [*values, value][-most:]
