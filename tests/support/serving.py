"""`warcmill serve` in a thread, and a crawled site that means it harm."""

import base64
import threading
from contextlib import contextmanager

import requests

from warcmill.cli.demo import Reply, html, redirect, static_site, text
from warcmill.server.app import build_app, listen, server_for, url_of

TOKEN = "a-token-for-tests"
SCRIPT = "<script>window.attacked=1</script><img src=x onerror=window.attacked=1>"
HOSTILE_TITLE = f'=1+1">{SCRIPT}'
HOSTILE_PATH = "/x?q=%22%3E%3Cscript%3Ewindow.attacked=1%3C/script%3E&r=`;window.attacked=1;//"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAP///yH5BAAAAAAALAAAAAABAAEAAAICRAEAOw==")
PICTURE = Reply(200, [("Content-Type", "image/gif")], PIXEL)


class Client(requests.Session):
    """Takes paths, and follows no redirect unless it is told to."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def get(self, path, allow_redirects=False, **options):
        return super().get(self.url + path, allow_redirects=allow_redirects, timeout=120, **options)

    def steer(self, path, body=None, method="POST", token=TOKEN):
        return self.request(method, self.url + path, json=body, headers={"Authorization": f"Bearer {token}"})


@contextmanager
def serving(location, given=None, listener=None):
    with listener or listen("127.0.0.1", 0) as listening, Client(url_of(listening)) as client:
        server = server_for(build_app(str(location), given or {}, TOKEN, ["crawl.example"]))
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()


def escaping_page(live, dashboard):
    """Every way out that we know of. `live` and `dashboard` are origins."""
    return f"""<!doctype html><title>Escape</title>
        <meta http-equiv="refresh" content="0;url={live}/refresh"><link rel="preconnect" href="{live}">
        <link rel="prefetch" href="{live}/prefetch"><link rel="stylesheet" href="{live}/sheet.css">
        <style>@import "{live}/import.css"; body {{ background: u\\72l({live}/background) }}</style>
        <script src="{live}/script.js"></script><script>
            document.title = "ran"; fetch("{dashboard}/api/pause", {{method: "POST"}}); top.location = "{live}/top"
        </script>
        <body onload="document.title = 'ran'"><img src="{live}/img" srcset="{live}/srcset 2x">
        <img src="{dashboard}/api/status"><iframe src="{dashboard}/api/stats"></iframe>
        <iframe srcdoc="<link rel=preconnect href={live}>"></iframe><object data="{live}/object"></object>
        <video poster="{live}/poster" src="{live}/video"></video>
        <form action="{live}/form" method="post"><button id="send">Send</button></form>
        <svg width="60" height="30"><a id="drawn" xlink:href="{live}/svg"><set attributeName="href" to="{live}/set"/>
        <text y="20">drawn</text></a></svg>
        <a id="out" href="{live}/link" target="_top" ping="{live}/ping">out</a>"""


def hostile_sites(live, dashboard):
    headers = [("Set-Cookie", "a=b"), ("Refresh", f"0;url={live}/header"), ("Access-Control-Allow-Origin", "*")]
    paths = [HOSTILE_PATH, "/escape", "/styled", "/lost", "/old", "/away", "/logo.svg", "/caf%C3%A9%2Fbar"]
    anchors = "".join(f'<a href="{path}">{SCRIPT.replace("<", "&lt;")}</a>' for path in paths)
    styled = """<title>Styled</title><link rel="stylesheet" href="css/site.css" integrity="sha256-x" crossorigin>
        <h1>Styled</h1><img id="plain" src="//static.shop.test:{port}/a.gif"><img id="set" srcset="b.gif 1x">
        <img id="lazy" data-src="/c.gif"><img id="vector" src="logo.svg"><a id="home" href="/#top">home</a>"""
    logo = f'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><a href="{live}/svg"/></svg>'
    pages = {
        "/robots.txt": text(f"# </pre>{SCRIPT}\nUser-agent: *\nAllow: /\n"),
        "/": html(f"<title>Shop</title>{anchors}"),
        HOSTILE_PATH: html(f"<title>{HOSTILE_TITLE}</title><p>{SCRIPT.replace('<', '&lt;')}"),
        "/escape": html(escaping_page(live, dashboard), headers=headers),
        "/styled": html(styled),
        "/css/site.css": text('@import "more.css"; body { background: url(../d.gif) }', content_type="text/css"),
        "/css/more.css": text("h1 { color: rgb(1, 2, 3) }", content_type="text/css"),
        "/logo.svg": text(logo, content_type="image/svg+xml"),
        "/old": redirect("/styled"),
        "/away": redirect(f"{live}/moved"),
        "/caf%C3%A9%2Fbar": html("<p>café crème".encode("cp1252"), content_type="text/html; charset=windows-1252"),
    }
    return {
        "shop.test": static_site(pages | dict.fromkeys(("/b.gif", "/c.gif", "/d.gif"), PICTURE)),
        "static.shop.test": static_site({"/a.gif": PICTURE}),
        "slow.test": static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 500\n")}),
    }
