"""Regular expressions that cut a value out of a longer text, and would cut out another page's too."""

import re
from collections.abc import Iterator

_CONTEXT = 40
_KEY = re.compile(r"""(?:\\?["']|\b)[A-Za-z_][\w-]*\\?["']?\s*[:=]\s*\[?\\?["']?$""")
_FOLDER = re.compile(r"(?:/[a-z_-]{1,10}/[a-z]{0,2}|[/_-][a-z]{1,3}[_-]?)$", re.IGNORECASE)
_LABEL = re.compile(r"(?:[^\W\d_]+[.'’-]{0,2} ?){1,3}[^\w\n]{0,4}\n?[^\w\n]{0,2}$")
_MARK = re.compile(r" ?[|·•(),;:/\n]| [-–—] ")
_CODES = r"\d+", r"\w+", r"[\w-]+", r"[\w./-]*\w", r"\S+"
_NUMBER = r"\d(?:[\d.,' ]*\d)?(?: ?[^\w\s(),.;|]| [A-Z]{3}\b)?"


def cuts(text: str, span: tuple[int, int], *, is_number: bool, is_markup: bool) -> Iterator[str]:
    """The likeliest first. The caller tries them."""
    before, value, after = text[max(0, span[0] - _CONTEXT) : span[0]], text[slice(*span)], text[span[1] :][:_CONTEXT]
    codes = [code for code in _CODES if re.fullmatch(code, value)]
    if is_markup and (key := _KEY.search(before)):
        quote = re.match(r"""\\?(["'])""", after)
        shapes = [r"[\d.]+"] if is_number else [rf"[^{quote[1]}\\]+"] if quote else _loosened(codes)
        yield from (f"{literal(key[0])}({shape})" for shape in shapes)
    elif is_markup and "/" in text and " " not in text:
        if folder := _FOLDER.search(before):
            yield from (f"{literal(folder[0])}({code})" for code in _strict(codes, value))
        if not is_number and before and re.fullmatch(r"(?:/|\.\w{2,5})?(?:[?#].*)?", after):
            ending = literal(re.split("[?#]", after)[0])
            yield from (f"{literal(before[-1])}({code}){ending}(?:[?#]|$)" for code in _strict(codes, value))
    else:
        yield from _in_prose(before, value, after, [_NUMBER] if is_number else _loosened(codes), is_number)


def by_label_alone(cut: str) -> str | None:
    """A labelled code, wherever it stands and however its label is set. Only a digit tells it from the next word."""
    labelled = re.fullmatch(r"((?:[^\W\d_]+(?:\\\.)?\\s\*)*[^\W\d_]{3,})(?:\\s\*|\\\.|[:#-])+\((.*)\)", cut)
    if not labelled or labelled[2] not in _CODES:
        return None
    return rf"(?i)\b{labelled[1]}\W{{1,4}}((?=\S*\d){labelled[2]})"


def _in_prose(before: str, value: str, after: str, codes: list[str], is_number: bool) -> Iterator[str]:
    is_code = is_number or bool(re.search(r"\d", value))
    mark = _MARK.match(after)
    # Words with no mark after them are the start of something longer, and nothing says where another page's would end.
    shapes = [f"({code})" for code in codes if is_code]
    shapes += [] if is_number else ["(.+)"] if after[:1] in ("", "\n") else []
    shapes += [f"(.+?){literal(mark[0])}"] if mark and not is_number else []
    shapes += [r"(.+?)\.?$"] if after == "." else []
    if not before.strip():
        yield from (f"^{shape}" for shape in shapes)
    elif (label := _LABEL.search(before)) and (is_code or re.search(r"[:\n]|^(?:\w+ )?(?:by|von|par|por) $", label[0])):
        yield from (literal(label[0]) + shape for shape in shapes)
    elif separator := re.search(r"(?:[|·•(:/\n#] ?| [-–—] )$", before):
        yield from (literal(separator[0]) + shape for shape in shapes)
    if is_code and (unit := re.match(r" ?[^\W\d]+", after)):
        yield from (f"({code}){literal(unit[0])}" for code in codes)


def _loosened(codes: list[str]) -> list[str]:
    """After a label, another page's code may have letters and dashes where this one has none."""
    return [code for code in codes if code not in (r"\d+", r"\w+", r"[\w-]+")] + codes


def _strict(codes: list[str], value: str) -> list[str]:
    """In a URL, little but its shape tells a code from a word."""
    return [r"\d{3,}"] if value.isdigit() and len(value) > 2 else [code for code in codes if "/" not in code][:2]


def literal(text: str) -> str:
    return re.sub(r"\s+", r"\\s*", re.sub(r"[\\.^$*+?{}[\]|()]", r"\\\g<0>", text))
