import json
import random
import sys
from pathlib import Path

import pytest

from warcmill.cli import main
from warcmill.parse.scoring import build_scorer
from warcmill.records import ON_TOPIC

COMMON = ["the", "of", "and", "with", "today", "many", "people", "some", "very", "about"]
SKY = ["comet", "orbit", "planet", "star", "galaxy", "telescope", "nebula", "moon", "彗星轨道", "望远镜"]
FOOD = ["flour", "oven", "butter", "bake", "sugar", "dough", "salt", "whisk", "面粉黄油", "烤箱"]


def write_pages(folder, words, count):
    Path(folder).mkdir(parents=True)
    rng = random.Random(folder)
    for number in range(count):
        text = " ".join(rng.sample(words, 5) + rng.sample(COMMON, 5))
        if number % 2:
            Path(folder, f"{number}.html").write_text(f"<script>hidden</script><p>{text}", encoding="utf-8")
        else:
            Path(folder, f"{number}.txt").write_text(text, encoding="utf-16")


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_pages("pages/sky", SKY, 12)
    write_pages("pages/food", FOOD, 20)

    def run(arguments):
        with pytest.raises(SystemExit) as ended:
            main(["train", *arguments.split()])
        return ended.value.code, *capsys.readouterr()

    return run


def test_the_model_scores_pages_and_links(train):
    Path("pages/food/photo.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    status, out, err = train("--on pages/sky pages/sky/1.html --out new/topic.json --json --off=pages")
    assert status == 0 and "Skipped 1 file" in err
    assert json.loads(out) == {"model": "new/topic.json", "on": 12, "off": 20, "precision": 1, "recall": 1}
    model = Path("new/topic.json").read_text(encoding="utf-8")
    assert "hidden" not in model
    scorer = build_scorer([], [], model, [])
    texts = ["the orbit of a comet", "用望远镜看彗星", "bake the dough", "nothing familiar here", ""]
    assert [scorer.page("", "", text, None) >= ON_TOPIC for text in texts] == [True, True, False, False, False]
    sky, plain, food = scorer.links(0.5, ["http://a.test/"] * 3, ["a nebula", "next", "butter"])
    assert sky > plain > food


def test_figures_are_held_out_so_random_labels_score_poorly(train):
    words = [a + b + c for a in "abcdefgh" for b in "abcdefgh" for c in "abc"]
    write_pages("heads", words, 40)
    write_pages("tails", words, 40)
    status, out, err = train("--on heads --off tails")
    assert status == 0 and "precision 0." in out and "often errs" in err


def test_training_again_replaces_the_model_with_the_same_bytes(train):
    train("--on pages/sky --off pages/food")
    first = Path("topic.json").read_bytes()
    assert train("--on pages/sky --off pages/food")[0] == 0
    assert Path("topic.json").read_bytes() == first


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "both kinds"),
        ("--on pages/sky --off", "both kinds"),
        ("pages/sky --off pages/food", "Unexpected 'pages/sky'"),
        ("--on pages/sky --of pages/food", "Unexpected '--of'"),
        ("--on missing --off pages/food", "no file or folder missing"),
        ("--on pages/sky/0.txt pages/sky/1.html --off pages/food", "Too few examples: 2 on topic and 20 off"),
        ("--on pages/sky --off pages/sky", "12 on topic and 0 off"),
        ("--on pages/sky --off pages/food --out pages/sky/1.html", "is not a topic model"),
        ("--on pages/sky --off pages/food --out pages", "is not a topic model"),
        ("--on pages/sky --off pages/food --out pages/sky/1.html/t.json", "Cannot write"),
    ],
)
def test_mistakes_are_explained(train, arguments, message):
    status, _, err = train(arguments)
    assert status == 2 and message in err
    assert not Path("topic.json").exists()


def test_without_scikit_learn(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    status, _, err = train("--on pages/sky --off pages/food")
    assert status == 2 and "pip install scikit-learn" in err
