import mutation
from helpers import ROOT


def test_every_mutant_is_reported_or_explained_or_known_to_be_correct():
    found = list(mutation.results())
    assert [each for each in found if each[3] not in mutation.OUTCOMES] == []
    assert [each for each in found if each[3] == "still correct" and not mutation.reason(each[2])] == []
    assert mutation.table(found) in (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
