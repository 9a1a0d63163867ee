import re

import public_names


def extends(new, old):
    """Whether the signature only gained optional parameters at its end."""
    start = old.removesuffix(")")
    added = new.removeprefix(start).removeprefix(", " if not start.endswith("(") else "")[:-1]
    is_longer = old.endswith(")") and new.startswith(start if start.endswith("(") else f"{start}, ")
    return is_longer and all("=" in each or each[0] == "*" for each in re.sub(r"\(.*?\)", "", added).split(", "))


def test_the_public_names_and_signatures_are_as_pinned():
    pinned, found = set(public_names.PINNED.read_text(encoding="utf-8").splitlines()), set(public_names.listing())
    gone, added = sorted(pinned - found), sorted(found - pinned)
    broken = [old for old in gone if not any(extends(new, old) for new in added)]
    assert broken == [], "programs that use these must keep working"
    unpinned = [new for new in added if not any(extends(new, old) for old in gone)]
    assert unpinned == [], "pin these with `python tests/public_names.py`"


def test_only_optional_parameters_may_be_added_to_a_pinned_signature():
    assert extends("f(a, b=1, c=(1, 2), *, d=None)", "f(a, b=1)") and extends("f(a=1)", "f()")
    assert not any(extends(new, "f(a, b=1)") for new in ("f(a, b=12)", "f(a, c=0, b=1)", "f(a, b=1, *, c)", "f(a)"))
