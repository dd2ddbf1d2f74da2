from scripts.reference import PAGE, reference
from scripts.surface import promised, surface


def test_nothing_that_was_released_has_gone():
    assert sorted(promised() - set(surface())) == []


def test_what_is_new_has_been_promised_on_purpose():
    assert sorted(set(surface()) - promised()) == [], "if these names can be kept for ever, run `make docs`"


def test_the_reference_is_that_of_todays_code():
    made = "\n".join(reference()) + "\n"
    assert PAGE.read_text() == made, "run `make docs`"
