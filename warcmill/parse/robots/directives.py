"""What a page says to crawlers, in headers and meta tags, and what its site may say of it."""

import re
from dataclasses import dataclass, replace

_MAX_SIGNALS = 8
_find_signals = re.compile(r"(?<![a-z0-9_-])([a-z][a-z0-9_-]{0,31})[ \t]*=[ \t]*([a-z]{1,16})\b").findall


def parse_signals(text: str) -> str | None:
    """The `name=value` pairs in one spelling, such as `search=yes, ai-train=no`. Of two values, `no` wins."""
    signals: dict[str, str] = {}
    for name, value in _find_signals(text.lower()):
        if signals.get(name) != "no":
            signals[name] = value
    return ", ".join(f"{name}={value}" for name, value in list(signals.items())[:_MAX_SIGNALS]) or None


_USAGE_LABELS = ("train-ai", "search")
# A member of a structured-field dictionary (RFC 9651). Its parameters and an inner list are read past.
_ITEM = r"""(?:"(?:[^"\\]|\\.)*+"|[\w!#$%&'*+.^`|~:/?@=-]++)"""
_KEY = r"[a-z*][a-z0-9_.*-]*+"
_MEMBER = re.compile(rf"({_KEY})(?:=({_ITEM}|\([^()]*+\)))?(?:; *+{_KEY}(?:={_ITEM})?)*+(?:[ \t]*+,[ \t]*+(?!$)|$)")


def parse_usage(*fields: str | None) -> str | None:
    """What Content-Usage fields say together, such as `train-ai=n, search=y`. Any `n` wins over another field's `y`."""
    usage: dict[str, str] = {}
    for text in filter(None, fields):
        members = list(_MEMBER.finditer(text := text.strip()[:_MAX_VALUE_LENGTH]))
        if sum(len(member[0]) for member in members) != len(text):
            continue  # A field that does not parse says nothing.
        for label, value in {member[1]: member[2] for member in members}.items():
            if label in _USAGE_LABELS and value in ("y", "n") and usage.get(label) != "n":
                usage[label] = value
    return ", ".join(f"{label}={value}" for label, value in usage.items()) or None


_HEADERS = frozenset(["x-robots-tag", "tdm-reservation", "content-signal", "content-usage"])
_METAS = frozenset(["robots", "tdm-reservation"])
_MAX_VALUE_LENGTH = 8192

# These have a colon of their own: `max-image-preview: none` is neither a crawler's name nor `none`.
_VALUED = re.compile(r"\b(?:max-(?:snippet|image-preview|video-preview)|unavailable[_-]after)\s*+[:=]\s*+[^\s,;]*")
_match_addressee = re.compile(r"\s*+([a-z*][\w.-]*+)\s*+:").match
_find_words = re.compile(r"[\w-]+").findall


@dataclass(frozen=True)
class Directives:
    """What a page allows crawlers to do with it."""

    nofollow: bool = False
    noindex: bool = False
    noarchive: bool = False
    noai: bool = False
    tdm_reservation: bool | None = None
    content_signal: str | None = None
    content_usage: str | None = None

    def with_site(self, signal: str | None, usage: str | None, reservation: bool | None) -> "Directives":
        """These with what robots.txt and tdmrep.json say of the page. Its own signal and reservation override those."""
        return replace(
            self,
            content_signal=self.content_signal or signal,
            content_usage=parse_usage(self.content_usage, usage),
            tdm_reservation=reservation if self.tdm_reservation is None else self.tdm_reservation,
        )

    def labels(self) -> list[str]:
        """What was said, such as `["noindex", "tdm-reservation=1", "content-signal: ai-train=no"]`."""
        labels = [name for name in ("nofollow", "noindex", "noarchive", "noai") if getattr(self, name)]
        if self.tdm_reservation is not None:
            labels.append(f"tdm-reservation={self.tdm_reservation:d}")
        if self.content_signal:
            labels.append(f"content-signal: {self.content_signal}")
        if self.content_usage:
            labels.append(f"content-usage: {self.content_usage}")
        return labels


_NOTHING = Directives()


def page_directives(agent: str, headers: list[tuple[str, str]], metas: list[tuple[str, str]]) -> Directives:
    """The directives for `agent`, from (name, value) pairs in any case. A restriction anywhere holds."""
    agent = agent.lower()
    said = [(key, value) for name, value in headers if (key := name.lower()) in _HEADERS]
    said += [(key, value) for name, value in metas if (key := name.strip().lower()) in _METAS or key == agent]
    if not said:
        return _NOTHING
    words: set[str] = set()
    reservation, signals = None, []
    for key, value in said:
        value = value[:_MAX_VALUE_LENGTH].strip().lower()
        if key == "content-signal":
            signals.append(value)
        elif key not in ("tdm-reservation", "content-usage"):
            words.update(_words_for(agent, value))
        elif value in ("0", "1"):
            reservation = reservation or value == "1"
    return Directives(
        nofollow="nofollow" in words or "none" in words,
        noindex="noindex" in words or "none" in words,
        noarchive="noarchive" in words,
        noai="noai" in words,
        tdm_reservation=reservation,
        content_signal=parse_signals(",".join(signals)),
        content_usage=parse_usage(", ".join(value.strip() for key, value in said if key == "content-usage")),
    )


def _words_for(agent: str, value: str) -> list[str]:
    """In `noindex, a: nofollow, noarchive, b: none`, a name holds until the next one."""
    words, is_for_us = [], True
    for part in _VALUED.sub("", value).split(","):
        if addressee := _match_addressee(part):
            is_for_us = addressee[1] in (agent, "*", "robots")
            part = part[addressee.end() :]
        if is_for_us:
            words += _find_words(part)
    return words
