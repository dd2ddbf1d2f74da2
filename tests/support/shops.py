"""Shops of many shapes, whose adverts, clocks and order of products are different at every visit."""

import json
import random
import time
from dataclasses import dataclass, field

from warcmill.cli.demo import html, text

PRODUCTS = {
    "kettle": ("Copper Kettle 1.7 L", "34.50"),
    "toaster": ("Retro Toaster Duo", "49.00"),
    "blender": ("Vortex Blender 900", "89.99"),
    "grinder": ("Burr Coffee Grinder", "49.00"),
    "scales": ("Slate Kitchen Scales", "19.95"),
    "whisk": ("Balloon Whisk", "7.25"),
}
MARKUPS = ("json-ld", "microdata", "none", "table", "taught")
SHAPES = ("listing", "details", "both", "paged")
_PITCHES = ("Fly to Lisbon this spring", "Cheap car insurance here", "Socks from $3.99", "Learn the piano in days")
RULES = """
[[rule]]
name = "tiles"
url = "taught-*"
type = "product"
each = "div.x1"
fields = { name = ".x2", price = ".x3" }

[[rule]]
name = "sheet"
url = "taught-*/p/*"
type = "product"
fields = { name = "div.y1 h1", price = ".y3" }
"""


@dataclass
class Shop:
    markup: str = "json-ld"
    shape: str = "both"
    products: dict = field(default_factory=lambda: dict(PRODUCTS))
    is_redesigned: bool = False
    replies: dict = field(default_factory=dict)  # by target, or "*", in place of the pages
    about: str = "We have sold pots and pans in this town for forty years."
    visit: int = 0

    def reprice(self, key, price):
        self.products[key] = self.products[key][0], price

    def __call__(self, request):
        target = request.target
        if reply := self.replies.get(target) or (target != "/robots.txt" and self.replies.get("*")):
            return reply
        chance = random.Random(f"{request.host}{target}{self.visit}")
        key = target.removeprefix("/p/")
        if target == "/about":
            return self._page("About us", f"<h1>About us</h1><p>{self.about}</p>", chance)
        if key in self.products and self.shape != "listing":
            return self._page(self.products[key][0], self._detail(key, chance), chance)
        if target == "/" or (target == "/?page=2" and self.shape == "paged"):
            return self._page("Kitchen goods", self._listing(target), chance)
        return text("Not found", 404)

    def _page(self, title, body, chance):
        pitch = chance.choice(_PITCHES)
        advert = (
            f'<div class="ad-slot"><a href="//ads.invalid/{chance.random()}">{pitch}</a></div>'
            f'<div class="k7">{pitch}, code {chance.randrange(10**6)}</div><p>Sponsored: {chance.choice(_PITCHES)}</p>'
        )
        stamp = f"<p>Generated {time.strftime('%Y-%m-%d %H:%M:%S')}</p><p>{chance.randrange(900)} visitors online</p>"
        menu = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
        if self.is_redesigned:
            body = body.replace("<div", "<section").replace("</div", "</section").replace('class="', 'class="v2-')
            frame = (
                f'<header class="top">{menu}</header><main class="shell"><article class="pane">{body}</article></main>'
            )
        else:
            frame = f'{menu}<div class="wrap">{advert}<div class="content">{body}</div>{stamp}</div>'
        return html(f"<!doctype html><title>{title} | Shop</title><body>{frame}<footer>© Shop</footer>")

    def _listing(self, target):
        keys = list(self.products)
        random.Random(self.visit).shuffle(keys)
        if self.shape == "details":
            return "<h1>Kitchen goods</h1>" + "".join(f'<p><a href="/p/{k}">{self.products[k][0]}</a>' for k in keys)
        if self.shape == "paged":
            keys = keys[:3] if target == "/" else keys[3:]
        cards = "".join(map(self._card, keys))
        cards = f"<table><tr><th>Item<th>Price</tr>{cards}</table>" if self.markup == "table" else cards
        more = '<a href="/?page=2">Next</a>' if self.shape == "paged" else ""
        return f'<h1>Kitchen goods</h1><div class="grid">{cards}</div>{more}'

    def _card(self, key):
        name, price = self.products[key]
        label = name if self.shape == "listing" else f'<a href="/p/{key}">{name}</a>'
        if self.markup == "table":
            return f"<tr><td>{label}</td><td>{price.replace('.', ',')} €</td></tr>"
        if self.markup == "taught":
            return f'<div class="x1"><b class="x2">{label}</b> <i class="x3">{price}</i></div>'
        return self._marked(key, f'<h3 itemprop="name">{label}</h3>', "card")

    def _detail(self, key, chance):
        name, price = self.products[key]
        others = chance.sample([other for other in self.products if other != key], 2)
        blurb = f"<p>The {name} is made to last, and comes with a guarantee.</p>"
        related = f'<div class="related"><h2>You may also like</h2>{"".join(map(self._card, others))}</div>'
        if self.markup == "taught":
            return f'<div class="y1"><h1>{name}</h1><i class="y3">{price}</i>{blurb}</div>'
        own = self._marked(key, f'<h1 itemprop="name">{name}</h1>{blurb}', "product", "<button>Add to cart</button>")
        return own + ("" if self.markup == "table" else related)

    def _marked(self, key, heading, kind, button=""):
        name, price = self.products[key]
        scope = ' itemscope itemtype="https://schema.org/Product"' if self.markup == "microdata" else ""
        offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
        data = json.dumps({"@type": "Product", "name": name, "sku": key.upper(), "offers": offer})
        script = f'<script type="application/ld+json">{data}</script>' if self.markup == "json-ld" else ""
        shown = f'<span class="price" itemprop="price">€{price}</span>'
        return f'<div class="{kind}"{scope}>{heading}{shown}{button}{script}</div>'
