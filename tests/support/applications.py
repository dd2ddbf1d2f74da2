"""Small single-page applications, whose links and words exist only once their scripts have run."""

import json

from warcmill.cli.demo.replies import html, static_site, text

PROSE = "This page was written on the server, and it says enough to be no shell. " * 4

# A list with "load more", a feed that grows as it is scrolled, a menu, a router, and things that must not be touched.
SHOP_SCRIPT = """
const root = document.getElementById("root");
const add = (parent, tag, text, more = {}) =>
  parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}, more));
const load = async (url, list) => {
  const data = await (await fetch(url)).json();
  for (const name of data.names) add(add(list, "li", ""), "a", `Kettle ${name} für 20 €`, {href: `/item/${name}`});
  return data.next;
};
(async () => {
  const list = add(root, "ul", "");
  let next = await load("/api/list?page=1", list);
  const more = add(root, "button", "Load more");
  more.addEventListener("click", async () => (next = await load(next, list)) || more.remove());

  const menu = add(root, "div", "Menu");
  menu.onclick = () => setTimeout(() => {
    add(root, "span", "Contact").onclick = () => { location.href = "/contact"; };
  }, 300);
  add(root, "button", "About").onclick = () => {
    history.pushState({}, "", "/about");
    list.remove();
    add(root, "p", "Another page altogether", {id: "about"});
  };
  addEventListener("popstate", () => (document.getElementById("about").remove(), root.prepend(list)));

  const form = add(root, "form", "", {action: "/search", id: "form"});
  form.onsubmit = () => fetch("/search?by=script");
  add(form, "button", "Search");
  add(form, "button", "Send", {type: "button", onclick: () => fetch("/search?by=button")});
  add(root, "button", "Go").setAttribute("form", "form");
  add(root, "button", "Force").onclick = () => (form.submit(), form.requestSubmit());
  add(root, "button", "Buy").onclick = () => fetch("/buy", {method: "POST"}).catch(() => {});
  fetch("/private/prices").catch(() => {});

  const feed = add(root, "ul", "", {style: "min-height: 3000px"});
  let older = "/api/feed?page=1";
  new IntersectionObserver(async ([end]) => {
    if (end.isIntersecting && older) older = await load(older, feed);
  }).observe(add(root, "p", "The end"));
})();
"""
SHOP_ITEMS = ["a", "b", "c", "d", "e", "x", "y"]


def shell(*scripts, code="", headers=()):
    tags = "".join(f'<script src="{url}"></script>' for url in scripts) + (f"<script>{code}</script>" if code else "")
    head = '<!doctype html><title>App</title><link rel="stylesheet" href="/app.css"><img src="/logo.png">'
    body = f'{head}<noscript>Turn on JavaScript</noscript><div id="root"></div>{tags}'
    return html(body, headers=headers, content_type="text/html; charset=windows-1252")


def script(code):
    return text(code, content_type="text/javascript; charset=utf-8")


def data(**fields):
    return text(json.dumps(fields), content_type="application/json")


def showing(url):
    """Code that shows the `words` of the JSON at a URL."""
    return f"fetch({url!r}).then(r => r.json()).then(data => root.append(data.words));"


def plain(request):
    return html(f"<title>{request.target}</title><p>{PROSE}<script src='/counter.js'></script>")


def shop():
    return static_site(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private/\n"),
            "/": shell("/shop.js"),
            "/shop.js": script(SHOP_SCRIPT),
            "/api/list?page=1": data(names=["a", "b"], next="/api/list?page=2"),
            "/api/list?page=2": data(names=["c", "d"], next="/api/list?page=3"),
            "/api/list?page=3": data(names=["e"], next=None),
            "/api/feed?page=1": data(names=["x"], next="/api/feed?page=2"),
            "/api/feed?page=2": data(names=["y"], next=None),
        },
        default=plain,
    )
