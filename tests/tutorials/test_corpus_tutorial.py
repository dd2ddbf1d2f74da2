import json
import re
from dataclasses import replace

import pytest

from tests.support.tutorials import Tutorial, keep_on_loopback
from warcmill.cli.demo import LoopbackWeb, demo_pages, demo_sites

pytestmark = pytest.mark.slow

GERMAN, COPY, FRENCH = "wanderwege.test", "wander-kopie.test", "petit-marche.test"


def test_a_german_corpus_without_near_duplicates_loads_in_datatrove(tmp_path):
    demo = demo_sites()

    def near_copy(request):
        reply = demo[GERMAN](replace(request, headers={}))
        return replace(reply, body=reply.body.replace(b"</article>", b"<p>Kopie</p></article>"))

    tutorial = Tutorial("corpus", tmp_path, env={"LOGURU_LEVEL": "ERROR", "HF_HUB_OFFLINE": "1"})
    with LoopbackWeb({GERMAN: demo[GERMAN], COPY: near_copy, FRENCH: demo[FRENCH]}) as web:
        (tmp_path / "seeds.txt").write_text("\n".join(web.seeds))
        keep_on_loopback(tmp_path / "crawl", web)
        tutorial.run("Crawl")
    pages = {target for host, target in demo_pages() if host == GERMAN}

    shown = tutorial.run("See the yield")
    assert re.search(rf"{GERMAN} +\d+ +\d+ +{len(pages)} ", shown)
    assert re.search(rf"{FRENCH} +\d+ +\d+ +0 ", shown)

    tutorial.run("Export")
    loaded = re.findall(r"^http://([\w.-]+):\d+(/\S*) \d+$", tutorial.run("Load it"), re.MULTILINE)
    assert {host for host, _ in loaded} <= {GERMAN, COPY}
    assert sorted(target for _, target in loaded if target != "/") == sorted(pages - {"/"})
    assert json.loads((tmp_path / "corpus/card.json").read_text())["documents"] == len(loaded)
    assert tutorial.is_done
