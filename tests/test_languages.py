import pytest

from warcmill.config import sources
from warcmill.errors import UsageError
from warcmill.languages import language_code, languages
from warcmill.parse import language as identifying


@pytest.mark.parametrize("name", ["de", "deu", "ger", "German", " GERMAN ", "Deutsch", "de-AT", "de_DE"])
def test_names_of_a_language(name):
    assert language_code(name) == "deu"


def test_the_table_has_the_models_languages_and_each_can_be_named():
    every_guess = identifying._model().predict("word\n", -1, -1.0, "strict")
    assert {label for _, label in every_guess} == set(identifying._languages())
    for one in languages():
        assert {language_code(text) for text in (one.code, one.short_code, one.names[0]) if text} == {one.code}


@pytest.mark.parametrize(("name", "advice"), [("Germen", "Did you mean German"), ("xx", "such as de"), ("", "such as")])
def test_an_unknown_language_is_refused(name, advice):
    with pytest.raises(UsageError, match=advice):
        language_code(name)


def test_a_quota_takes_any_name_of_a_language():
    quotas = {"generate.quotas.language:en": 0.5, "generate.quotas.language:deu": 0.2, "generate.quotas.tld:de": 0.1}
    assert sources.build(quotas).generate.quotas == {"language:eng": 0.5, "language:deu": 0.2, "tld:de": 0.1}
    with pytest.raises(UsageError, match="Did you mean English"):
        sources.build({"generate.quotas.language:englsh": 0.5})
