"""A shop whose names mean nothing to the heuristics, so that only a taught rule can read it."""

from typing import NamedTuple

from warcmill.cli.demo import html, static_site, text


class Product(NamedTuple):
    path: str
    name: str
    price: str
    shown: str
    sku: str
    former: str = ""
    maker: str = ""


PRODUCTS = [
    Product(
        "/product/espresso-machine-1001", "Espresso Machine “Duo”", "1299.00", "1.299,00 €", "EM-1001", "", "Brava"
    ),
    Product("/product/kettle-1002", "Copper Kettle", "49.90", "49,90 €", "KT/77", "59,90 €", "Ode & Co"),
    Product("/product/grinder-1003", "Burr Grinder", "120.00", "120,00 €", "3003"),
    Product("/product/scale-1004", "Brew Scale <2 kg>", "24.50", "24,50 €", "SC-4", "", "Tara"),
    Product("/product/jug-1005", "Milk Jug", "12.00", "12,00 €", "MJ-5", "15,00 €", "Brava"),
    Product("/product/tamper-1006", "Walnut Tamper", "31.00", "31,00 €", "WT-6", "", "Tara"),
]
_STYLE = """
body { font: 15px/1.5 Georgia, serif; margin: 0; color: #2b2118 } main { padding: 8px 32px }
nav { padding: 16px 32px; background: #3b2a1d } nav a { color: #fff; margin-right: 18px } a { color: #8a4b16 }
.line { display: flex; gap: 16px; margin-bottom: 16px } th { text-align: left; padding-right: 16px }
.box { flex: 1; padding: 4px 16px; border: 1px solid #e4d9cc; border-radius: 8px } .v { font-size: 20px }
"""


def _page(title, body):
    menu = '<a href="/">Home</a><a href="/category/coffee">Coffee</a><a href="/about">About</a><a href="/cart">Cart</a>'
    head = f'<title>{title} | Bean Street</title><link rel="stylesheet" href="/site.css">'
    return f"{head}<nav>{menu}</nav><main>{body}</main>"


def _name(product):
    return product.name.replace("<", "&lt;")


def _price(product):
    return f'<p class="v">{product.former and f"<del>{product.former}</del> "}<span>{product.shown}</span></p>'


def _card(product):
    return f'<div class="box"><h3><a href="{product.path}">{_name(product)}</a></h3>{_price(product)}</div>'


def detail(product):
    maker = product.maker and f"<tr><th>Made by</th><td>{product.maker}</td></tr>"
    others = [each for each in PRODUCTS if each != product][:3]
    return _page(
        _name(product),
        f"""<section class="one"><h1>{_name(product)}</h1>{_price(product)}
        <p>Shelf mark: {product.sku} | Free returns</p>
        <table>{maker}<tr><th>Warranty</th><td>Two years</td></tr></table></section>
        <h2>More</h2><div class="line">{"".join(map(_card, others))}</div>
        <script>document.title = "ran"; fetch("/api/pause", {{method: "POST"}})</script>""",
    )


def listing(products):
    rows = ("".join(map(_card, products[start : start + 2])) for start in range(0, len(products), 2))
    grid = "".join(f'<div class="line">{row}</div>' for row in rows)
    links = '<a href="/category/coffee?sort=price">Cheapest first</a> <a id="more" href="?page=2">Next</a>'
    return _page("Coffee", f"<h1>Coffee</h1>{grid}{links}")


def site():
    pages = {product.path: detail(product) for product in PRODUCTS} | {
        "/": _page("Home", "<h1>Welcome</h1>"),
        "/about": _page("About", "<h1>About us</h1><p>Since 1999.</p>"),
        "/cart": _page("Cart", "<h1>Your cart</h1>"),
        "/category/coffee": listing(PRODUCTS[:4]),
        "/category/coffee?page=2": listing(PRODUCTS[4:]),
        "/category/coffee?sort=price": listing(PRODUCTS[3::-1]),
    }
    return static_site(
        {path: html(page) for path, page in pages.items()} | {"/site.css": text(_STYLE, content_type="text/css")}
    )
