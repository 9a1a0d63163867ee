import public_names


def test_the_public_names_and_signatures_are_as_pinned():
    pinned, found = set(public_names.PINNED.read_text(encoding="utf-8").splitlines()), set(public_names.listing())
    assert sorted(pinned - found) == [], "programs that use these must keep working"
    assert sorted(found - pinned) == [], "pin these with `python tests/public_names.py`"
