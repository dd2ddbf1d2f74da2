"""The applications, as Debian and PyPI ship them, each filled with real text and asked for its own list of pages."""

import http.client
import json
import os
import random
import re
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from benchmarks.report import ROOT, TOOLS
from warcmill.cli.demo import Reply, Request, text

_SOURCES = Path("/usr/share/doc/python3.11/html/_sources")
_NOT_PASSED_ON = ("connection", "transfer-encoding", "content-length", "status")


class Application(ABC):
    """An application with its data, served on loopback."""

    needs = ""  # Debian's packages
    marker = Path()  # a file that they install

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        if not self.marker.exists():
            raise SystemExit(f"This needs Debian's {self.needs}.")
        self.folder, self._stack, self._port = folder, stack, 0
        if not (built := folder / "built").exists():
            shutil.rmtree(folder, ignore_errors=True)
            self.build(folder)
            built.touch()
        self.start()

    @abstractmethod
    def build(self, folder: Path) -> None: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def wanted(self) -> set[str]:
        """The pages that matter, from the application's own data."""

    @abstractmethod
    def page_of(self, target: str) -> str:
        """The page that a request is for, if it is the plain view of one."""

    def answer(self, request: Request) -> Reply:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request("GET", request.target, headers=request.headers)
            response = connection.getresponse()
            headers = [pair for pair in response.getheaders() if pair[0].lower() not in _NOT_PASSED_ON]
            return Reply(response.status, headers, response.read())

    def serve(self, *command: str | Path, **environment: str) -> None:
        """Starts a server, with a free port in place of PORT, and waits until it listens."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        words = [str(word).replace("PORT", str(self._port)) for word in command]
        quiet = subprocess.DEVNULL
        server = self._stack.enter_context(
            subprocess.Popen(words, env=os.environ | environment, stdout=quiet, stderr=quiet)
        )
        self._stack.callback(server.kill)
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
                return
            time.sleep(0.1)
        raise SystemExit(f"{words[0]} does not start.")


class Cgit(Application):
    """The first commits of this repository. Each commit matters, and each file and folder of the last."""

    needs, marker = "cgit", Path("/usr/lib/cgit/cgit.cgi")
    _COMMITS = 150

    def build(self, folder: Path) -> None:
        last = _output("git", "-C", ROOT, "rev-list", "--reverse", "--first-parent", "HEAD").split()[self._COMMITS - 1]
        _output("git", "init", "--bare", "--initial-branch=main", folder / "crawler.git")
        _output("git", "-C", ROOT, "push", folder / "crawler.git", f"{last}:refs/heads/main")

    def start(self) -> None:
        repository = f"repo.url=crawler\nrepo.path={self.folder}/crawler.git\nrepo.desc=A crawler\n"
        self.folder.joinpath("cgitrc").write_text(f"virtual-root=/\n{repository}")

    def wanted(self) -> set[str]:
        commits = self._git("rev-list", "main").split()
        paths = self._git("ls-tree", "-r", "-t", "--name-only", "main").splitlines()
        return {*(f"commit {commit}" for commit in commits), *(f"tree {path}" for path in paths)}

    def page_of(self, target: str) -> str:
        path, query = _split(target)
        if path == "/crawler/commit/" and set(query) <= {"id", "h"}:
            return f"commit {query.get('id') or self._git('rev-parse', 'main').strip()}"
        return f"tree {path.removeprefix('/crawler/tree/')}" if set(query) <= {"h"} else ""

    def answer(self, request: Request) -> Reply:
        path, _, query = request.target.partition("?")
        if path == "/robots.txt":
            return text(Path("/usr/share/cgit/robots.txt").read_bytes())
        variables = {"CGIT_CONFIG": f"{self.folder}/cgitrc", "PATH_INFO": unquote(path), "QUERY_STRING": query}
        variables |= {"REQUEST_METHOD": "GET", "HTTP_HOST": request.headers["host"]}
        head, _, body = subprocess.run([self.marker], env=variables, capture_output=True).stdout.partition(b"\n\n")
        headers = dict(re.findall(r"(.+?): (.*)", head.decode("latin-1")))
        kept = [pair for pair in headers.items() if pair[0].lower() not in _NOT_PASSED_ON]
        return Reply(int(headers.get("Status", "200")[:3]), kept, body)

    def _git(self, *words: str) -> str:
        return _output("git", "-C", self.folder / "crawler.git", *words)


class DokuWiki(Application):
    """Python's manual as wiki pages that link to each other, each with three revisions. Each page matters."""

    needs, marker = "dokuwiki, php-cli, php-xml and python3.11-doc", Path("/usr/share/dokuwiki/doku.php")

    def build(self, folder: Path) -> None:
        shutil.copytree("/var/lib/dokuwiki/data", folder / "data")
        shutil.copytree("/etc/dokuwiki", folder / "conf", ignore=shutil.ignore_patterns("local.php"))
        self._configure(folder)
        revisions = [
            (name, f"====== {title} ======\n\n{body}\n\n" + "".join(f"  * [[:{link}]]\n" for link in links))
            for name, title, body, links in wiki_revisions("start", ":")
        ]
        folder.joinpath("revisions.json").write_text(json.dumps(revisions))
        # Revisions are named by the second, so each round of edits waits for a new one.
        script = """
            define('DOKU_INC', '/usr/share/dokuwiki/'); define('NOSESSION', 1); require DOKU_INC . 'inc/init.php';
            foreach (json_decode(file_get_contents($argv[1])) as $number => [$id, $text]) {
                if ($id == 'start') sleep(2);
                saveWikiText($id, $text, "Edit $number");
            }
        """
        folder.joinpath("fill.php").write_text(f"<?php require '{folder}/prepend.php'; {script}")
        _output("php", folder / "fill.php", folder / "revisions.json")

    def start(self) -> None:
        self._configure(self.folder)
        prepend = f"auto_prepend_file={self.folder}/prepend.php"
        self.serve("php", "-d", prepend, "-d", "opcache.enable_cli=1", "-S", "127.0.0.1:PORT", "-t", self.marker.parent)

    def wanted(self) -> set[str]:
        pages = self.folder / "data/pages"
        return {":".join(file.relative_to(pages).with_suffix("").parts) for file in pages.rglob("*.txt")}

    def page_of(self, target: str) -> str:
        path, query = _split(target)
        return query.get("id", "start") if path == "/doku.php" and set(query) <= {"id"} else ""

    def _configure(self, folder: Path) -> None:
        folder.joinpath("prepend.php").write_text(f"<?php define('DOKU_MAIN_CONF', '{folder}/conf/');")
        folder.joinpath("conf/local.php").write_text(
            f"<?php $conf['savedir'] = '{folder}/data'; $conf['updatecheck'] = 0;"
        )


class Datasette(Application):
    """This machine's Debian packages, with facets. Each table matters, and each row."""

    needs, marker = "dpkg", Path("/var/lib/dpkg/status")
    _TABLES = ("packages", "sections", "maintainers")

    def build(self, folder: Path) -> None:
        fields = "${Package}\t${Version}\t${Section}\t${Priority}\t${Architecture}\t${Maintainer}\t${binary:Summary}\n"
        rows = [line.split("\t") for line in _output("dpkg-query", "--show", f"--showformat={fields}").splitlines()]
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / "debian.db")) as database, database:
            database.executescript("""
                CREATE TEMP TABLE raw (name, version, section, priority, architecture, maintainer, summary);
                CREATE TABLE sections (id INTEGER PRIMARY KEY, name TEXT);
                CREATE TABLE maintainers (id INTEGER PRIMARY KEY, name TEXT);
                CREATE TABLE packages (id INTEGER PRIMARY KEY, name TEXT, version TEXT,
                    section INTEGER REFERENCES sections (id), priority TEXT, architecture TEXT,
                    maintainer INTEGER REFERENCES maintainers (id), summary TEXT);
            """)
            database.executemany("INSERT INTO raw VALUES (?, ?, ?, ?, ?, ?, ?)", rows[:350])
            database.executescript("""
                INSERT INTO sections (name) SELECT DISTINCT section FROM raw;
                INSERT INTO maintainers (name) SELECT DISTINCT maintainer FROM raw;
                INSERT INTO packages SELECT NULL, raw.name, version, s.id, priority, architecture, m.id, summary
                FROM raw JOIN sections s ON s.name = section JOIN maintainers m ON m.name = maintainer;
            """)

    def start(self) -> None:
        if not (program := TOOLS / "datasette/bin/datasette").exists():
            _output(sys.executable, "-m", "venv", TOOLS / "datasette")
            _output(TOOLS / "datasette/bin/pip", "install", "datasette==0.65.*")
        self.serve(program, self.folder / "debian.db", "--port", "PORT")

    def wanted(self) -> set[str]:
        with closing(sqlite3.connect(self.folder / "debian.db")) as database:
            rows = [
                f"{table}/{key}" for table in self._TABLES for (key,) in database.execute(f"SELECT id FROM {table}")
            ]
        return {f"/debian/{page}" for page in (*self._TABLES, *rows)}

    def page_of(self, target: str) -> str:
        return target


class MediaWiki(Application):
    """The same pages and revisions as DokuWiki's. Each page matters."""

    needs, marker = "mediawiki, php-sqlite3 and python3.11-doc", Path("/usr/share/mediawiki/index.php")

    def build(self, folder: Path) -> None:
        scripts, configuration = self.marker.parent / "maintenance", folder / "LocalSettings.php"
        folder.mkdir(parents=True)
        places = "--dbtype=sqlite", f"--dbpath={folder}", f"--confpath={folder}", "--scriptpath="
        _output("php", scripts / "install.php", *places, f"--pass={secrets.token_hex(16)}", "Wiki", "Admin")
        with configuration.open("a") as file:
            file.write("$wgServer = WebRequest::detectServer(); $wgJobRunRate = 0; $wgPingback = false;\n")
        next_year = time.gmtime().tm_year + 1  # so that the front page replaces the installer's
        pages = [
            f"<page><title>{name}</title><revision><timestamp>{next_year + number // 200}-01-01T00:00:00Z"
            f"</timestamp><text>{body}\n{''.join(f'{chr(10)}* [[{link}]]' for link in links)}</text></revision></page>"
            for number, (name, _, body, links) in enumerate(wiki_revisions("Main Page", "-"))
        ]
        (dump := folder / "dump.xml").write_text(f"<mediawiki>{''.join(pages)}</mediawiki>")
        _output("php", scripts / "importDump.php", f"--conf={configuration}", dump)

    def start(self) -> None:
        configuration = str(self.folder / "LocalSettings.php")
        options = "-d", "opcache.enable_cli=1", "-S", "127.0.0.1:PORT", "-t", self.marker.parent
        self.serve("php", *options, MW_CONFIG_FILE=configuration)

    def wanted(self) -> set[str]:
        with closing(sqlite3.connect(self.folder / "my_wiki.sqlite")) as database:
            return {title for (title,) in database.execute("SELECT page_title FROM page WHERE page_namespace = 0")}

    def page_of(self, target: str) -> str:
        path, query = _split(target)
        return query.get("title", path.removeprefix("/index.php/")) if set(query) <= {"title"} else ""


def wiki_revisions(front: str, separator: str) -> list[tuple[str, str, str, list[str]]]:
    """The name, title, text and links of each revision. The front page leads to some pages, and those to the others."""
    files = [file for file in sorted(_SOURCES.glob("*/*.rst.txt")) if file.stat().st_size > 4000][::2][:200]
    names = [re.sub(r"[^a-z0-9/]+", "_", f"{one.parent.name}/{one.name[:-8]}").replace("/_", "/") for one in files]
    names = [front, *(name.strip("_").replace("/", separator) for name in names)]
    draw, revisions = random.Random(1), []
    links = [names[5 * number + 1 : 5 * number + 6] + draw.sample(names, 2) for number in range(len(names))]
    for share in 4, 5, 6:
        for name, file, own in zip(names, [_SOURCES / "about.rst.txt", *files], links, strict=True):
            paragraphs = [" ".join(re.findall(r"[A-Za-z,.]+", one)) for one in file.read_text().split("\n\n")]
            body = "\n\n".join([one for one in paragraphs if len(one) > 80][:share])
            revisions.append((name, name.rpartition(separator)[2].title(), body, own))
    return revisions


def _split(target: str) -> tuple[str, dict[str, str]]:
    path, _, query = target.partition("?")
    return unquote(path), dict(parse_qsl(query))


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


APPLICATIONS: dict[str, type[Application]] = {
    "cgit": Cgit,
    "dokuwiki": DokuWiki,
    "datasette": Datasette,
    "mediawiki": MediaWiki,
}
