"""Which of a page's links leads to its next page. Most pages have none, and cost one pass over a set."""

import re
from collections.abc import Callable, Container, Iterator
from operator import itemgetter

from warcmill.parse.page import ParsedPage
from warcmill.urls import host_of

_WORDS = {
    "eng": "next, next page, older, older posts, older entries, more results, load more",
    "deu": "weiter, nächste, nächste seite, vorwärts, ältere beiträge",
    "fra": "suivant, suivante, page suivante",
    "spa por": "siguiente, página siguiente, seguinte, próxima, próximo, próxima página",
    "ita": "successivo, successiva, avanti, pagina successiva",
    "nld swe nor dan fin": "volgende, volgende pagina, nästa, neste, næste, seuraava",
    "pol ces hun tur": "następna, dalej, další, következő, sonraki",
    "rus ukr ell": "далее, дальше, следующая, вперед, вперёд, наступна, επόμενη",
    "ara heb ind": "التالي, הבא, berikutnya, selanjutnya",
    "jpn zho kor": "次へ, 次のページ, 下一页, 下一頁, 다음",
}
_ARROWS = ("›", ">", "→", "❯", "⟩", "▶", "►")
_DOUBLE_ARROWS = ("»", ">>")  # as often the last page as the next
# Every spelling is listed, so that no anchor's text has to be lowered or stripped.
_SAYS_NEXT = frozenset(
    label
    for word in ", ".join(_WORDS.values()).split(", ")
    for cased in (word, word.capitalize(), word.title(), word.upper())
    for label in (
        cased,
        f"« {cased}",
        f"← {cased}",
        *(f"{cased}{gap}{arrow}" for gap in ("", " ") for arrow in _ARROWS + _DOUBLE_ARROWS),
    )
)
_LABELS = _SAYS_NEXT | {*_ARROWS, *_DOUBLE_ARROWS, "2"}

_NAMES = "page|paged|pg|pagenum|page_?no|page_?number|seite|pagina|strona|sayfa"
# A bare `p` is as often an article's id, so it needs a label to vouch for it.
_PAGE_NUMBER = re.compile(rf"[/?&;_-](?:{_NAMES})[=/_-]?(\d{{1,6}})(?![^/&;.])", re.IGNORECASE)
_ANY_NUMBER = re.compile(r"\d+")
_LOOKS_SECOND = re.compile(r"[?&](?:p=2|(?:start|offset|skip)=\d+)(?![^&])|[/_-]p2(?![^/.?])|/index[_-]?2\.")
_MAX_LABELLED = 20


def next_page(page: ParsedPage, url: str, targets: Container[str], key_of: Callable[[str], str]) -> str | None:
    """The key of the next page. `url` is this page's key, `targets` its links', and `key_of` keys an href."""
    for candidate in _candidates(page, url, targets, key_of):
        if candidate and candidate != url and host_of(candidate) == host_of(url):
            return candidate
    return None


def _candidates(page: ParsedPage, url: str, targets: Container[str], key_of: Callable[[str], str]) -> Iterator[str]:
    """The surest first."""
    if page.next_page:
        yield key_of(page.next_page)
    number = _PAGE_NUMBER.search(url)
    yield from (guess for guess in _counted_on(url, number) if guess in targets)
    if _LABELS.isdisjoint(map(itemgetter(1), page.links)):
        return
    labelled = [(label, href) for href, label, _ in page.links if label in _LABELS][:_MAX_LABELLED]
    yield from (key_of(href) for label, href in labelled if label in _SAYS_NEXT)
    # An arrow may as well mean "read more", so its URL must be this one's but for a number.
    for label, href in sorted(labelled, key=lambda link: link[0] not in _ARROWS):
        target = key_of(href)
        if (not number and _is_second(target)) or (label != "2" and _counts_up(url, target)):
            yield target


def _counted_on(url: str, number: re.Match[str] | None) -> tuple[str, ...]:
    if number:
        return (f"{url[: number.start(1)]}{int(number[1]) + 1}{url[number.end(1) :]}",)
    if "?" in url:
        return (f"{url}&page=2",)
    folder = url.removesuffix("/")
    return f"{url}?page=2", f"{folder}/page/2/", f"{folder}/page/2"


def _is_second(url: str) -> bool:
    number = _PAGE_NUMBER.search(url)
    return int(number[1]) <= 2 if number else bool(_LOOKS_SECOND.search(url))


def _counts_up(url: str, target: str) -> bool:
    if _ANY_NUMBER.split(url) != _ANY_NUMBER.split(target):
        return False
    changes = [pair for pair in zip(*map(_ANY_NUMBER.findall, (url, target)), strict=True) if pair[0] != pair[1]]
    return len(changes) == 1 and (len(changes[0][0]), changes[0][0]) < (len(changes[0][1]), changes[0][1])
