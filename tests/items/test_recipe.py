from warcmill.items.recipe import Recipe
from warcmill.items.rules import parse_rules

RULES = r"""
[[rule]]
name = "café"
url = ["a.test/p/*", "b.test"]
each = "li"
min_fields = 2
[rule.fields]
name = "h2"
price = [{ css = "b", attribute = "title", regex = '(\d+) €' }, '//i[. = "it"]']
"""


def test_the_stored_hash_never_changes():
    assert Recipe(parse_rules(RULES, "r.toml"), ("mine:rows",), True, "bot").rules_hash() == "9ba8d57b17adff7e"
    assert Recipe([], (), False, "bot").rules_hash() == "a01bba73b94514db"
