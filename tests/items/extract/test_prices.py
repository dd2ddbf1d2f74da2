from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.items.extract.values.prices import decimal_string, find_prices, join_cents, read_price


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("$1,299.00", "1299.00", "$"),
        ("1.299,00 €", "1299.00", "EUR"),
        ("1.299 €", "1299", "EUR"),
        ("1\u202f299,5 zł", "1299.50", "PLN"),
        ("CHF 1'299.–", "1299", "CHF"),
        ("499,- Kč", "499", "CZK"),
        ("19€99", "19.99", "EUR"),
        ("₹1,23,456.50", "123456.50", "INR"),
        ("R$ 0,99", "0.99", "BRL"),
        ("１２，８００円", "12800", "JPY"),
        ("١٢٣٫٥٠ د.إ", "123.50", "AED"),
        ("KWD 12.750", "12.75", "KWD"),
        ("Rp1.250.000", "1250000", "IDR"),
        ("2 for £5", "5", "GBP"),
        ("19.9000", "19.90", None),
        ("19.989999999999998", "19.99", None),
    ],
)
def test_spelling(text, amount, currency):
    price = read_price(text)
    assert (decimal_string(price.amount), price.currency) == (amount, currency)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(1, 10**11), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]), st.sampled_from(["€{}", "{} EUR"]))
def test_any_separators_give_the_same_amount(cents, separators, form):
    amount = Decimal(cents) / 100
    text = form.format(f"{amount:,.2f}".translate(str.maketrans(",.", separators)))
    assert [price[:2] for price in find_prices(text)] == [(amount, "EUR")]


@pytest.mark.parametrize(
    ("text", "piece", "joined"),
    [
        ("$19", "99", "$19.99"),
        ("$19", "99 each", "$19.99 each"),
        ("1.299,\n", " 99 €", "1.299,99 €"),
        ("19 ", ",99", "19,99"),
        ("$19 ", "12 left", None),
        ("$19", "20%", None),
        ("$19.99", "50", None),
    ],
)
def test_cents_in_an_element_of_their_own(text, piece, joined):
    assert join_cents(text, piece) == joined
