"""A formula as TeX, from whichever of its several forms a page has."""

import re

from turbohtml import Element

_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*)")
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_PATTERNS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    **dict.fromkeys(("msup", "mover"), "{0}^{{{1}}}"),
    **dict.fromkeys(("msub", "munder"), "{0}_{{{1}}}"),
    **dict.fromkeys(("msubsup", "munderover"), "{0}_{{{1}}}^{{{2}}}"),
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & "}
_WRAPPERS = {"msqrt": r"\sqrt{{{}}}", "mtext": r"\text{{{}}}", "mtable": r"\begin{{matrix}}{}\end{{matrix}}"}
_ESCAPES = str.maketrans({**{sign: f"\\{sign}" for sign in "{}%#&$_"}, **dict.fromkeys("\u2061\u2062\u2063")})
_MAX_DEPTH = 50


def formula_of(element: Element) -> str | None:
    """TeX between dollar signs. Empty if the element only draws a formula that comes elsewhere, None if it is none.

    A renderer's wrapper holds it up to three times: as TeX, as MathML, and drawn with spans or as a picture.
    """
    if element.select_one("p, pre, table:not(math table)") and "MathJax" not in (element.attr("class") or ""):
        return None
    is_displayed = bool(element.closest("[display=block], [display=true], .katex-display, [type*='mode=display']"))
    if element.tag == "script":
        tex = element.text
    elif "MathJax" in (element.attr("class") or "") and element.tag != "mjx-container":
        return ""  # MathJax 2 leaves the script beside what it draws.
    elif math := element if element.tag == "math" else element.select_one("math"):
        annotation = math.select_one("annotation[encoding*=tex i]")
        tex = annotation.text if annotation else math.attr("alttext") or _from_mathml(math, 0)
        is_displayed |= math.attr("display") == "block"
    elif picture := element if element.tag == "img" else element.select_one("img[alt]"):
        tex = picture.attr("alt") or ""
    elif written := _DELIMITED.fullmatch(" ".join(element.text.split())):
        tex, is_displayed = written[written.lastindex or 0], written.lastindex in (2, 3, 5)
    else:
        return None
    tex = " ".join(tex.split())
    tex = styled[1].strip() if (styled := _STYLED.fullmatch(tex)) else tex
    return tex and (f"$${tex}$$" if is_displayed else f"${tex}$")


def _from_mathml(element: Element, depth: int) -> str:
    tag = element.tag
    children = [child for child in element if isinstance(child, Element) and not child.tag.startswith("annotation")]
    if children and depth < _MAX_DEPTH:
        parts = [_from_mathml(child, depth + 1) for child in children]
    else:
        parts = [element.text.strip().translate(_ESCAPES)]
    if tag in _PATTERNS:
        is_compound = tag not in ("mfrac", "mroot") and bool(children) and children[0].tag not in ("mi", "mn", "mo")
        return _PATTERNS[tag].format(f"{{{parts[0]}}}" if is_compound else parts[0], *parts[1:], "", "")
    return _WRAPPERS.get(tag, "{}").format(_SEPARATORS.get(tag, " ").join(filter(None, parts)))
