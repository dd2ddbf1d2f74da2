"""A page's HTML in; its products, articles, businesses and other marked-up things out, with no set-up."""

from warcmill.extract.automatic import items_of

__all__ = ["items_of"]
