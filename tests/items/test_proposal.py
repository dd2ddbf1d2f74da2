import pytest

from benchmarks.templates import MANUALS, score_manual
from warcmill.errors import UsageError
from warcmill.items.proposal import propose, siblings
from warcmill.items.rules import apply_rules, parse_rules, write_rules

WORDS = ["Alpha", "Beta", "Gamma", "Delta", "Epsilon", "Zeta", "Theta", "Iota", "Kappa"]


def page(path, title, body):
    top = '<div id="top"><a href="/">Home</a> <a href="/about">About</a></div>'
    return f"https://site.example/{path}", f"<title>{title} - Site</title>{top}{body}<p>All rights reserved</p>"


def given_by(learnt, unseen):
    """By the rules as they are saved."""
    rules = parse_rules(write_rules(propose(learnt)), "proposed.toml")
    items = apply_rules(rules, unseen[1], unseen[0]).items
    return [{name: item[name] for name in item["methods"]} for item in items]


def job(number, word):
    facts = f"""<p>Location: {word}ville | Remote</p><dl><dt>Salary</dt><dd>£3{number},000</dd><dt>Contract</dt>
        <dd>Full time</dd><dt>Closing date</dt><dd>{number + 1} March 2027</dd></dl>"""
    text = f'<div class="text"><p>{f"{word} work is fun. " * 20}</p><p>Write to <code>{word}</code>.</p></div>'
    return page(f"jobs/{number}", f"{word} engineer", f"<div><h1>{word} engineer</h1>{facts}{text}</div>")


def test_labels_name_the_fields_and_what_never_changes_is_template():
    jobs = [job(*each) for each in enumerate(WORDS)]
    assert given_by(jobs[:3], jobs[5]) == [
        {
            "title": "Zeta engineer",
            "body": " ".join(["Zeta work is fun."] * 20) + "\nWrite to Zeta.",
            "location": "Zetaville",
            "salary": "35000",
            "closing_date": "2027-03-06",
        }
    ]
    assert given_by(jobs[:3], page("jobs/about", "About", "<h1>About</h1>")) == []


def test_a_body_of_a_kind_that_was_not_seen_is_found_by_its_place():
    def chapter(number, kind):
        before, word, after = WORDS[number - 1 : number + 2]
        bar = f'<div class="bar"><a href="/p">{before}</a> <a href="/n">{after}</a></div>'
        return page(word, word, f'{bar}<div class="{kind}"><h2>{word}</h2><p>{f"{word}! " * 60}</p></div>{bar}')

    (item,) = given_by([chapter(number, "section") for number in (1, 2, 3)], chapter(6, "appendix"))
    assert item == {"title": "Theta", "body": "Theta\n" + " ".join(["Theta!"] * 60)}


def test_products_are_named_as_products_and_their_suggestions_are_left_out():
    def product(number, word):
        more = "".join(f'<div><a href="/p/{n}">{WORDS[n + number]}</a> <i>£{n + 1}.00</i></div>' for n in range(3))
        own = f"<h1>{word} Kettle</h1><p>£{number + 10}.50</p><p>Item no. K-{number}00</p><p>Colour: {word}ish</p>"
        return page(f"product/{word}", f"{word} Kettle", f"<section>{own}</section><div>{more}</div>")

    pages = [product(*each) for each in enumerate(WORDS[:5])]
    assert given_by(pages[:3], pages[4]) == [
        {"name": "Epsilon Kettle", "price": "14.50", "currency": "GBP", "sku": "K-400", "colour": "Epsilonish"}
    ]


def test_one_listing_gives_its_records():
    def shop(words):
        cards = (f'<li class="c"><h3><a href="/{w}">{w}</a></h3><b>{len(w)},50 €</b></li>' for w in words)
        return page("category/all", "All", f"<h1>All</h1><ul>{''.join(cards)}</ul>")

    assert given_by([shop(WORDS[:5])], shop(WORDS[7:])) == [
        {"name": word, "price": f"{len(word)}.50", "currency": "EUR", "url": f"https://site.example/{word}"}
        for word in WORDS[7:]
    ]


def test_a_tables_columns_name_and_type_its_fields():
    def league(words):
        rows = "".join(f"<tr><td>{word} FC</td><td>{len(word) * 3}</td></tr>" for word in words)
        return page("teams", "Teams", f"<table><tr><th>Team</th><th>Games won</th></tr>{rows}</table>")

    learnt = [league(WORDS[:4]), league(WORDS[4:8])]
    assert given_by(learnt, league(["Omega"])) == [{"team": "Omega FC", "games_won": "15"}]
    assert [field.type for field in propose(learnt)[0].fields] == ["text", "number"]


@pytest.mark.parametrize(
    "pages",
    [[], [job(0, "Alpha")] * 2, [("https://a.example/", ""), ("https://a.example/b", "\0<")], [page("a", "A", "")] * 3],
)
def test_too_little_to_compare(pages):
    with pytest.raises(UsageError, match="pages that look alike"):
        propose(pages)


def test_siblings_have_the_same_template():
    jobs = [job(*each) for each in enumerate(WORDS)]
    others = [page("about", "About", "<div><h1>About</h1></div>"), ("https://site.example/x", "<table><tr><td>x")]
    assert siblings(jobs[0], [*others, *jobs]) == jobs[:8]


@pytest.mark.skipif(not MANUALS["postgresql"].folder.is_dir(), reason="postgresql-doc-15 is not installed")
def test_the_postgresql_manual():
    assert score_manual(MANUALS["postgresql"], draws=2, most=30) == {"pages": 60, "title": 60, "body": 60}


@pytest.mark.parametrize("tag", ["app-root", "o:p"])
def test_a_page_may_be_wrapped_in_an_unusual_tag(tag):
    def product(word):
        text = f'<div class="description">The {word} kettle boils water very well.</div>'
        return page(word, word, f"<{tag}><h1>{word}</h1><p>${len(word)}.90</p><button>Buy now</button>{text}</{tag}>")

    (item,) = given_by(list(map(product, WORDS[:3])), product("Zeta"))
    assert item["description"] == "The Zeta kettle boils water very well."
