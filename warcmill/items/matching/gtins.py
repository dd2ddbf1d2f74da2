"""The numbers on bar codes, which have several lengths for one product."""

import re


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
