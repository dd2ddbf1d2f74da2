"""What a template calls an element, in its id, classes and itemprop."""

import re

from warcmill.items.extract.page.tree import Element

_ADVERT_NAME = re.compile(
    r"(?<![a-z])(?:ads?|advert(?:s|isement|ising)?|ad(?:slot|unit|box|banner|sbygoogle)|sponsor(?:ed|s)?"
    r"|werbung|anzeige|publicite|publicidad|(promo(?:tion)?|banner))(?![a-z])"
)
_ON_OFFER = re.compile(r"pri[cxj]|pre[ic]|product|item")  # Such a promotion is the page's own.
_MAX_ADVERT = 40  # elements. Something larger with such a name is a page that has adverts.


def names_of(element: Element) -> str:
    """All of them in one text, to be searched for words."""
    return f"{element.get('id')[:100]} {element.get('class')[:200]} {element.get('itemprop')[:30]}".lower()


def kind_of(element: Element) -> str:
    """The first class says what an element is. Later ones, and the body's, mostly say what state it is in."""
    classes = [] if element.tag in ("html", "body") else element.get("class")[:100].split()
    return f"{element.tag}.{re.sub('[0-9]+', '', classes[0])}" if classes else element.tag


def is_advert(element: Element) -> bool:
    """Going by its name alone."""
    is_small = element.size <= _MAX_ADVERT and element.tag not in ("html", "body", "main")
    name = _ADVERT_NAME.search(names_of(element)) if is_small and element.attributes else None
    return bool(name and not (name[1] and any(_ON_OFFER.search(names_of(each)) for each in element.lineage(2))))
