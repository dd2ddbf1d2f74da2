"""Tags, class names and words that hint at what a part of a page is. The model has learnt what each is worth.

A cue is a bit, in the order of its table. A change here calls for training the model again.
"""

import re
from functools import lru_cache

_TAGS = {
    "article": "article", "main": "main", "nav": "nav menu", "aside": "aside", "header": "header", "footer": "footer",
    "form": "form fieldset", "figure": "figure", "caption": "figcaption", "list": "li", "definitions": "dl",
    "table": "table", "quotation": "blockquote", "code": "pre code", "button": "button label", "noscript": "noscript",
    "details": "details", "section": "section", "link": "a", "time": "time", "address": "address", "dialog": "dialog",
}  # fmt: skip
_NAMES = {
    "content": "content contents body text copy",
    "prose": "prose richtext rich rte wysiwyg markdown articlebody storybody rst document entry cooked bbwrapper",
    "story": "article story blog",
    "post": "post posts message messages topic thread answer answers question discussion forum",
    "main": "main primary",
    "description": "description desc overview summary intro about",
    "details": "details detail specs spec specifications specification features feature benefits",
    "product": "product products pdp sku",
    "price": "price prices pricing",
    "card": "card cards tile tiles teaser teasers excerpt snippet preview thumbnail thumb",
    "grid": "grid list listing results result collection items feed archive loop",
    "folded": "faq faqs accordion collapse collapsible toggle tabpanel tab tabs",
    "hero": "hero banner masthead jumbotron",
    "title": "title headline heading subtitle",
    "navigation": "nav navbar navigation menu megamenu submenu dropdown drawer toolbar topbar skip offcanvas",
    "trail": "breadcrumb breadcrumbs pagination pager prev previous next navheader navfooter",
    "contents": "toc tableofcontents toctree",
    "top": "header head",
    "bottom": "footer foot contentinfo colophon copyright",
    "side": "sidebar aside rail complementary side sidenav",
    "widget": "widget widgets",
    "related": "related recommended recommendations recommend recirc popular trending similar latest recent more",
    "advert": "ad ads advert advertisement sponsor sponsored promo promotion outbrain taboola affiliate",
    "sharing": "share sharing sharedaddy social follow",
    "signing": "newsletter subscribe subscription signup login register signin paywall",
    "action": "cta btn button buttons actions action controls cart vote votes reaction reactions like likes",
    "consent": "cookie cookies consent gdpr onetrust cky cmp cmplz cookiebot didomi usercentrics",
    "overlay": "modal popup overlay dialog alertdialog lightbox tooltip popover",
    "comments": "comment comments commentlist disqus respond reply replies",
    "reviews": "review reviews rating ratings testimonial testimonials yotpo jdgm okendo stars",
    "author": "author authors byline bio profile avatar user username member creator",
    "signature": "signature sig stats extras badge badges",
    "date": "meta metadata date timestamp time published updated info",
    "tags": "tags tag category categories label labels",
    "picture": "caption captions credit credits gallery image img photo media video player",
    "carousel": "carousel slider slide slides swiper slick slideshow marquee",
    "filter": "filter filters facet facets sort search refinement form",
    "notice": "disclaimer disclosure legal notice alert",
    "notes": "footnote footnotes references reflist admonition note callout",
    "unseen": "hidden hide invisible mobile noprint",
}
_TAG_CUES = {tag: 1 << bit for bit, tags in enumerate(_TAGS.values()) for tag in tags.split()}
_NAME_CUES = {
    name: 1 << bit for bit, names in enumerate(_NAMES.values(), len(_TAGS)) for name in names.encode().split()
}
# At most 64. The last stands for an attribute or a style that hides the element.
ELEMENT_CUES = [*(f"<{name}>" for name in _TAGS), *_NAMES, "hidden"]

# Whole classes that tell the reader what to do. The model never sees these bits.
NO_TEXT, FORMULA, NOTE_REFERENCE = (1 << bit for bit in range(64, 67))
_CLASSES = {
    # What only a screen reader, a pointer or an editor is meant to meet, and the numbers beside lines of code.
    NO_TEXT: "sr-only visually-hidden visuallyhidden screen-reader-text headerlink hash-link header-anchor "
    "mw-editsection mw-cite-backlink footnote-backref footnote-back material-icons linenos lineno linenodiv "
    "line-numbers-rows rouge-gutter lnt hljs-ln-numbers",
    FORMULA: "math katex katex-display mwe-math-element arithmatex latex tex MathJax MathJax_Display MathJax_SVG "
    "MathJax_CHTML MathJax_Preview",
    NOTE_REFERENCE: "footnote-reference footnote-ref footnote noteref",
}
_CLASS_CUES = {name: cue for cue, names in _CLASSES.items() for name in names.split()}

_WORDS = {
    "more": "read more continue view see show load learn weiterlesen mehr",
    "related": "related recommended popular trending similar latest recent also previous next",
    "sharing": "share facebook twitter linkedin pinterest instagram whatsapp tweet follow",
    "signing": "subscribe newsletter sign login log register inbox password",
    "legal": "cookies cookie privacy copyright © reserved terms consent affiliate commission disclaimer trademarks",
    "comments": "comment comments reply replies likes views posts joined quote",
    "buying": "cart checkout shipping buy shop sale stock quantity wishlist returns",
    "reviews": "review reviews stars verified rated rating",
    "calls": "contact call click demo today free started",
    "dates": "posted updated published ago min january february march april june july august september october "
    "november december jan feb mar apr jun jul aug sep oct nov dec",
    "credits": "photo image credit getty source advertisement caption reuters",
    "we": "we our us",
    "I": "i my i'm i’m me thanks",
    "questions": "faq faqs questions frequently conclusion",
    "sections": "contents tags categories author about references resources",
    "browser": "javascript browser loading error",
}
_WORD_CUES = {word: 1 << bit for bit, words in enumerate(_WORDS.values()) for word in words.split()}
_ALL_WORDS = frozenset(_WORD_CUES)
WORD_CUES = list(_WORDS)

_WORDS_OF_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ONLY_LETTERS = bytes(byte if bytes([byte]).isalpha() else 32 for byte in range(256))
# These describe the page or the post, as in `has-sidebar` or `tag-social`, or are a style sheet's shorthand.
_PREFIXES = "tag category topic has with no is text overflow justify items bg font"
_DESCRIPTIVE = tuple(prefix + sign for prefix in _PREFIXES.split() for sign in "-_")
_MAX_NAMES, _MAX_TEXT = 300, 240


def element_cues(names: str) -> int:
    """The bits of some of `ELEMENT_CUES`."""
    return sum(1 << ELEMENT_CUES.index(name) for name in names.split())


FURNITURE = element_cues(
    "<nav> <aside> <header> <footer> <caption> <address> <button> <dialog> <noscript> navigation trail contents bottom "
    "side related advert sharing signing consent overlay comments author date tags picture hidden"
)


@lru_cache(maxsize=1024)
def cues_of_tag(tag: str) -> int:
    """Of an element's tag. A custom one is as good as a class."""
    return _TAG_CUES.get(tag, 0) if "-" not in tag else cues_of_names(tag)


@lru_cache(maxsize=16384)
def cues_of_names(names: str | None) -> int:
    """Of a list of classes, an id or a role."""
    own, cues = (names or "")[:_MAX_NAMES].split(), 0
    for name in _CLASS_CUES.keys() & own:
        cues |= _CLASS_CUES[name]
    text = " ".join([name for name in own if not (name.startswith(_DESCRIPTIVE) or ":" in name or "[" in name)])
    spaced = text if text.islower() else " ".join(_WORDS_OF_A_NAME.findall(text)).lower()
    for word in _NAME_CUES.keys() & spaced.encode(errors="replace").translate(_ONLY_LETTERS).split():
        cues |= _NAME_CUES[word]
    return cues


def cues_of_text(text: str) -> int:
    """Of the words with which a block starts."""
    cues = 0
    for word in _ALL_WORDS.intersection(text[:_MAX_TEXT].lower().replace(":", " ").split()):
        cues |= _WORD_CUES[word]
    return cues
