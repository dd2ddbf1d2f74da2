"""A page's main content: what is left without menus, adverts and the like, as plain text or as Markdown."""

from functools import cached_property
from typing import NamedTuple

from turbohtml import Document

from warcmill.parse.content.blocks import Block, Box
from warcmill.parse.content.choice import headline_of, main_blocks
from warcmill.parse.content.features import Features, Numbers
from warcmill.parse.content.head import Head
from warcmill.parse.content.markdown import MarkdownWriter
from warcmill.parse.content.model import PAGE_TYPES, Model, shipped_model
from warcmill.parse.content.places import anchor_of, footnotes_of
from warcmill.parse.content.reader import outline_of
from warcmill.parse.html.tree import root_of
from warcmill.urls import resolve


class Section(NamedTuple):
    """A heading and all up to the next one."""

    headings: tuple[str, ...]  # from the headline down to its own
    anchor: str | None  # the id that leads to it
    blocks: list[str]  # its heading first. A list, a table or a piece of code is one.


class Content:
    """The main content of one page. Each part is worked out when it is first used, from the tree as it is then."""

    def __init__(self, tree: Document, url: str, model: Model | None = None) -> None:
        self._root, self._url, self._model = root_of(tree), url, model
        self._head = Head(self._root, url)
        self.outline = outline_of(self._root)

    @cached_property
    def text(self) -> str:
        """A line for each paragraph, without the headline unless that is all."""
        return "\n".join([block.text for block in self._body or filter(None, [self._headline])])

    def markdown(self, links: bool = True) -> str:
        """With the headline and the footnotes. Links are absolute."""
        return "\n\n".join(block for section in self.sections(True, links) for block in section.blocks)

    def sections(self, markdown: bool, links: bool = True) -> list[Section]:
        headline = self._headline
        if markdown:
            notes = footnotes_of(self._body, self.outline)
            writer = MarkdownWriter(self._base, notes, links=links)
            pieces = list(writer.pieces([*([headline] if headline else []), *self._with(list(notes.values()))]))
        else:
            pieces = [(block, block.text) for block in self._body or filter(None, [headline])]
        path: dict[int, str] = {0: headline.text} if headline else {}
        sections = [Section(tuple(path.values()), None, [])]
        for block, text in pieces:
            if block.level and block is not headline:
                path = {level: name for level, name in path.items() if level < block.level} | {block.level: block.text}
                sections.append(Section(tuple(path.values()), anchor_of(block), []))
            sections[-1].blocks.append(text)
        return [section for section in sections if section.blocks]

    @cached_property
    def page_type(self) -> str:
        """One of `PAGE_TYPES`."""
        if not self.outline.blocks:
            return PAGE_TYPES[0]
        return (self._model or shipped_model()).page_type(self.features, self._chances)

    @property
    def author(self) -> str | None:
        return self._head.author

    @property
    def date(self) -> str | None:
        """The day of publication, as YYYY-MM-DD."""
        return self._head.date

    @cached_property
    def features(self) -> Features:
        return Features(self._root, self.outline, self._head)

    @cached_property
    def _chances(self) -> Numbers:
        return (self._model or shipped_model()).chances(self.features)

    @cached_property
    def _kept(self) -> list[int]:
        if not self.outline.blocks:
            return []
        return main_blocks(self.outline, self.features, self._chances, self.page_type)

    @cached_property
    def _headline(self) -> Block | None:
        return headline_of(self.outline, self._kept, self._head.title)

    @cached_property
    def _body(self) -> list[Block]:
        kept = [self.outline.blocks[number] for number in self._kept]
        return [block for block in kept if block is not self._headline]

    def _with(self, boxes: list[Box]) -> list[Block]:
        numbers = sorted({*self._kept, *(number for box in boxes for number in range(box.first, box.end))})
        return [block for number in numbers if (block := self.outline.blocks[number]) is not self._headline]

    @property
    def _base(self) -> str:
        base, url = self._root.select_one("base[href]"), self._url or self._head.own_url
        return (base and resolve(base.attr("href") or "", url)) or url


def read_content(tree: Document, url: str) -> Content:
    """The main content of a page that is already parsed. Use it before anything changes the tree."""
    return Content(tree, url)
