"""Links the items that are one thing on several sites: by identifiers first, and then by names."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from warcmill.items.extract.item import Item
from warcmill.items.extract.words import folded
from warcmill.items.matching.grouping import Verdict, group
from warcmill.items.matching.product_names import Name, compare, read_name


def normal_gtin(text: str) -> str:
    """A UPC, EAN or ISBN as 14 digits. Empty if its check digit is wrong, or it is a filler or a shop's own."""
    code = re.sub(r"[\s-]", "", text[:40]).upper()
    if re.fullmatch(r"[0-9]{9}[0-9X]", code):
        weighted = sum((10 - place) * "0123456789X".index(digit) for place, digit in enumerate(code))
        return "" if weighted % 11 or len(set(code)) == 1 else _with_check_digit(f"0978{code[:9]}")
    if not re.fullmatch(r"[0-9]{8}|[0-9]{11,14}", code):
        return ""
    code = code.zfill(14)
    is_private = re.match(r"0(?:2|0[24])|0+.$|0*123456789", code)
    return code if code == _with_check_digit(code[:13]) and not is_private else ""


def _with_check_digit(digits: str) -> str:
    return digits + str(-sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(digits)) % 10)


_KEY_WORDS = 6
_MAX_TEXT = 300
_TELEPHONE_DIGITS = 9  # at the end, where no country code or trunk prefix reaches
_COMPANY = re.compile(r"\b(?:the|inc|ltd|co|corp|gmbh|ag|sa|electronics)\b")


class _Profile(NamedTuple):
    """What an item is known by. A shop's own SKU means nothing on another site."""

    type: str
    number: str  # a product's GTIN, or a business's telephone
    brand: str
    part: str
    name: Name


def blocking_keys(item: Item) -> list[str]:
    """An item's blocking keys. Only items that share one need to be compared."""
    return _keys(_profile(item))


def link(items: Iterable[Item]) -> list[int]:
    """The number of each item's group, counting from 0. The work grows in step with the number of items."""
    return group(map(_profile, items), _keys, _judge)


def _profile(item: Item) -> _Profile:
    fields = "type", "name", "brand", "gtin", "mpn", "telephone"
    return _read(*(str(item.get(field) or "")[:_MAX_TEXT] for field in fields))


@lru_cache(maxsize=4096)  # An item is in many blocks.
def _read(*texts: str) -> _Profile:
    item_type, title, maker, gtin, mpn, telephone = texts
    item_type, name = item_type or "product", read_name(title)
    if item_type == "business":
        digits = re.sub(r"\D", "", telephone[:40])
        return _Profile(item_type, digits[-_TELEPHONE_DIGITS:] if len(digits) >= 7 else "", "", "", name)
    # "Hewlett-Packard Co." and "Hewlett Packard" begin alike.
    brand = re.sub(r"[\W_]", "", _COMPANY.sub("", folded(maker)))[:4]
    if name.words and not any(spelling.startswith(brand) for spelling in name.spellings):
        name = read_name(f"{maker[:40]}, {title}")
    part = re.sub(r"[\W_]", "", folded(mpn))
    is_part = len(part) >= 3 and not part.isalpha() and len(set(part)) > 1
    return _Profile(item_type, normal_gtin(gtin), brand, part if is_part else "", name)


def _judge(one: _Profile, other: _Profile) -> Verdict:
    if one.type != other.type:
        return Verdict.DIFFERENT
    if one.type == "business":
        # A chain's branches share a name, and a market's stalls may share a telephone.
        shares_name = any(
            word.is_telling and word.text in b.name.spellings
            for a, b in ((one, other), (other, one))
            for word in a.name.words
        )
        return Verdict.SAME if one.number and one.number == other.number and shares_name else Verdict.UNSURE
    if one.number and other.number:
        return Verdict.SAME if one.number == other.number else Verdict.DIFFERENT
    if one.brand and one.brand == other.brand and one.part and other.part:
        if one.part == other.part:
            return Verdict.SAME
        # Shops put their own numbers here too. Those look nothing like the maker's, and leave it to the names.
        if one.part[:2] == other.part[:2] and one.part not in other.part and other.part not in one.part:
            return Verdict.DIFFERENT
    return compare(one.name, other.name)


def _keys(profile: _Profile) -> list[str]:
    keys = [f"#{code}" for code in (profile.number, profile.part) if code]
    if profile.type != "business":
        telling = [word.text for word in profile.name.words if word.is_telling]
        # X-500 and X500 must meet.
        atoms = list(dict.fromkeys(re.findall(r"\d+|[^\d ]{2,}", " ".join(telling))))
        keys += (" ".join(pair) for pair in combinations(sorted(atoms[:_KEY_WORDS]), 2))
        keys += atoms[: 2 * _KEY_WORDS]
    return [f"{profile.type}:{key}" for key in keys]
