"""The browser alone, with every answer given by the test."""

import select
import socket
import time
from types import SimpleNamespace

import gevent

from warcmill.fetch.render.chromium.messages import BrowserResponse, Open
from warcmill.parse import parse_html

HOME = "http://app.test/"
# Every way out that a page has. Each is aimed at the test's own two sockets.
ESCAPES = """
const here = location.origin, ws = here.replace("http", "ws");
const tag = (name, more) => document.body.appendChild(Object.assign(document.createElement(name), more));
const blob = (code) => URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
const inWorker = `new WebSocket("${ws}/w"); fetch("${here}/w", {method: "POST"}); fetch("${here}/w");`;
for (const attempt of [
  () => new WebSocket(ws),
  () => new WebSocket(ws.replace("127.0.0.1", "localhost")),
  () => new EventSource("/events"),
  () => navigator.sendBeacon("/beacon", "x"),
  () => fetch("/kept", {method: "POST", keepalive: true}),
  () => fetchLater("/later", {activateAfter: 0}),
  () => navigator.serviceWorker.register("/worker.js"),
  () => new Worker(blob(inWorker)),
  () => new SharedWorker(blob(inWorker)),
  () => new WebTransport(`https://127.0.0.1:${UDP}/`),
  () => {
    const urls = [`stun:127.0.0.1:${UDP}`, `turn:${location.host}?transport=tcp`];
    window.peer = new RTCPeerConnection({iceServers: [{urls, username: "u", credential: "c"}]});
    peer.createDataChannel("x");
    return peer.setLocalDescription();
  },
  ...["preconnect", "prefetch", "prerender", "icon", "manifest"].map(rel => () => tag("link", {rel, href: "/" + rel})),
  ...["prefetch", "prerender"].map(how => () => tag("script", {
    type: "speculationrules", text: JSON.stringify({[how]: [{urls: ["/" + how]}]})
  })),
  ...["iframe", "video", "embed"].map(name => () => tag(name, {src: "/" + name})),
  () => tag("a", {href: "/file", download: "file"}).click(),
  () => tag("a", {href: "/popup", target: "_blank", ping: "/ping"}).click(),
  () => open("/window"),
]) try { Promise.resolve(attempt()).catch(() => {}); } catch {}
setTimeout(() => document.body.append("Tried them all"), 1500);
"""


def rendered(browser, markup, respond=lambda _: None, url=HOME):
    rendering = browser.render(Open(url, None, markup.encode()), respond)
    assert rendering.failure is None
    return parse_html(rendering.html, None)


def test_nothing_leaves_the_browser(browser):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        markup = f"<body><script>const UDP = {udp.getsockname()[1]};{ESCAPES}</script>"
        page = rendered(browser, markup, url=f"http://127.0.0.1:{tcp.getsockname()[1]}/")
        assert "Tried them all" in page.text
        assert select.select([tcp, udp], [], [], 0.2)[0] == []


def test_shadow_trees_and_modules_are_rendered_however_long_a_host_takes(browser, monkeypatch):
    def after_an_hour(_):
        monkeypatch.setattr(
            "warcmill.fetch.render.chromium.browser.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600)
        )
        gevent.sleep(0.3)
        return BrowserResponse(200, (("content-type", "text/javascript"),), module)

    module = b"""customElements.define("x-card", class extends HTMLElement { connectedCallback() {
        this.attachShadow({mode: "closed"}).innerHTML = "<h1>Caf\\u00e9 <slot></slot></h1><a href=in rel=nofollow></a>";
    }});"""
    markup = "<x-card>menu</x-card><script type=module>await import('/card.js')</script>"
    page = rendered(browser, markup, after_an_hour)
    assert (page.text.strip(), page.links) == ("Café menu", [("in", "", True)])


def test_a_click_that_replaces_the_text_gives_only_its_links(browser):
    switch = "p.innerHTML = '22 dollars <a href=/us></a>'; window.open('/help')"
    page = rendered(browser, f'<p id=p>20 euros</p><button onclick="{switch}"></button>')
    assert page.text.strip() == "20 euros"
    assert sorted(link[0] for link in page.links) == [HOME + "help", HOME + "us"]


def test_endless_clicking_is_bounded_and_starves_nothing(browser):
    buttons = "".join(f"<button>Menu {n}</button>" for n in range(30))
    markup = f'{buttons}<button onclick="this.before(`row ${{window.n = (window.n ?? 0) + 1}}`)">Show more</button>'
    assert 12 < rendered(browser, markup).text.count("row") < 20


def test_a_script_that_redirects_gives_a_link(browser):
    page = rendered(browser, "<p>Redirect<script>location.replace('/new')</script>")
    assert (page.text.strip(), page.links) == ("Redirect", [(HOME + "new", "", False)])


def test_a_router_that_forgets_its_list_on_every_click_still_gives_all_links(browser):
    code = """
        const add = (text, onclick) => document.body.append(
            Object.assign(document.createElement("p"), {textContent: text, onclick}));
        const show = (count) => {
            document.body.replaceChildren();
            for (let n = 1; n <= count; n++) add(`Lamp ${n}`, () => {
                history.pushState({}, "", `/lamp/${n}`);
                document.body.replaceChildren("Details");
            });
            if (count < 3) add("Further", () => show(count + 1));
        };
        (onpopstate = () => show(1))();
    """
    page = rendered(browser, f"<body><script>{code}</script>")
    assert page.text.split("\n")[:-1] == ["Lamp 1", "Lamp 2", "Lamp 3"]
    assert sorted(link[0] for link in page.links) == [f"{HOME}lamp/{n}" for n in (1, 2, 3)]


def test_a_page_cannot_grow_without_bound_and_costs_no_browser(browser):
    process = browser._child
    rendering = browser.render(Open(HOME, None, b"<body><script>document.write('x'.repeat(1e6))</script>"), None)
    assert rendering == (None, "the rendered page is larger than max_bytes")
    assert process in (None, browser._child)
