import pytest

from perfdb.errors import ReadError
from perfdb.ingest.files import limits
from perfdb.ingest.text.patterns import Pattern, TimeAllowance


def test_a_near_miss_shows_the_line_and_where_the_match_stopped():
    lines = [(1, "scoring"), (2, "score is low"), (3, "epoch 2 score: 0.75")]
    message, line = Pattern(r"score: ([\d.]+)'").never_matched("the regexp", lines)
    assert line == 3
    assert "as far as `epoch 2 score: 0.75`; there the pattern wants `'`, but the line ends" in message


def test_a_near_miss_can_stop_inside_a_group():
    near = Pattern(r"took (?P<value>\d+\.\d+) s").near_miss([(7, "took 12,5 s")])
    assert (near.number, near.column, near.unmatched) == (7, 7, r"\.\d+) s")


def test_an_unrelated_log_has_no_near_miss():
    assert Pattern(r"score: (\d+)").never_matched("it", [(1, "loading")])[0].endswith("No line comes near it.")


def test_a_pattern_that_backtracks_without_end_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(ReadError, match="on this line") as refusal:
        Pattern(r"(a|aa)+(a|aa)+\1$").matches("a" * 90 + "b", 4, TimeAllowance())
    assert refusal.value.line == 4


def test_a_spent_budget_refuses_the_file():
    with pytest.raises(ReadError, match="one file"):
        Pattern("a").matches("a", 1, TimeAllowance(-1))


@pytest.mark.parametrize("source", ["(unclosed", "((a{999}){999}){999}"])
def test_a_pattern_that_cannot_be_compiled_is_refused(source):
    with pytest.raises(ReadError):
        Pattern(source)
