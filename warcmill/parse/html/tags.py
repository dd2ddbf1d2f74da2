"""The kinds of element that matter to a page's text, and the HTML tokenizer's grammar for a tag."""

BLOCKS = frozenset((
    "address", "article", "aside", "blockquote", "button", "center", "dd", "details", "dialog", "dir", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
    "hgroup", "legend", "li", "main", "menu", "nav", "ol", "option", "p", "section", "summary", "table", "textarea",
    "ul",
))  # fmt: skip
PREFORMATTED = frozenset(("pre", "listing", "xmp", "plaintext"))
HIDDEN = frozenset(("script", "style", "title", "iframe", "noembed", "noframes"))

# Patterns for bytes. They never backtrack, and a quote that is never closed runs to the end, as in a browser.
_VALUE = rb"""(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
ATTRIBUTE = rb"[\s/]*+[^\s/>][^\s/>=]*+" + _VALUE
