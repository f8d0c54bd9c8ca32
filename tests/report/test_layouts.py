"""What the layouts say that the answers' own tests do not check."""

from perfdb.report.layouts.choose.matrix_table import MatrixTables


def test_every_cell_says_how_many_runs_it_rests_on(db, cli):
    for device, size, values in (("A10", 1, [100] * 3), ("A10", 2, [150]), ("A100", 1, [200] * 2)):
        db.add("net", "throughput", values, hardware=device, params={"batch_size": size}, commit="v1")

    def words(*command):
        return " ".join(cli(*command).out.split())

    assert "b1 100.0 1.00× n=3 200.0 2.00×* n=2" in words("matrix")
    assert "A10 1 100.0 3 A10 2 150.0 1 +50.0%" in words("matrix", "--across", "batch_size")
    assert "net b1 A100 throughput 200.0 2 " in words("list")
    first = MatrixTables(db.matrix()).whole().rows[0]
    assert [cell.number for cell in first.cells[1:]] == [100, 200]


def test_a_budget_that_matches_nothing_is_named_in_the_headline_and_in_junit(db, cli, write):
    for commit in ("v1", "v2"):
        db.add("bert", "latency", [10, 10.01, 9.99], unit="ms", commit=commit)
    write("perfdb.yaml", "check:\n  budgets:\n    - {where: brt, max: 20ms}\n")
    assert cli("check", "--commit", "v1..v2").out.startswith("? Cannot tell: 1 rule matched no result.")
    junit = cli("check", "--commit", "v1..v2", "--format", "junit").out
    assert 'errors="1"' in junit and "brt" in junit and "Nothing was compared" not in junit


def test_a_loss_that_cannot_be_judged_is_shown_with_its_reason(db, cli):
    for number in range(8):
        for commit, value in (("v1", 10), ("v2", 10 if number else 10.9)):
            db.add(f"net{number}", "latency", [value], unit="ms", commit=commit)
    reason = db.check("v1..v2").rows[0].reasons[0]
    out = cli("check", "--commit", "v1..v2").out
    assert out.startswith("? Cannot tell: 1 ") and "net0" in out and reason in out
