from comparing import steady, store, verdicts

from perfdb.queries.series.points import is_timed

THROTTLED = {"excluded": "throttled: power brake for 60% of the time"}


def test_a_gate_cannot_tell_when_only_throttled_runs_measured_a_series(db, write):
    sound = [steady(commit, 10, benchmark="sound") for commit in ("v1", "v2")]
    store(db, write, *sound, steady("v1", 10, benchmark="hot"), steady("v2", 30, benchmark="hot", **THROTTLED))
    assert [db.check("v1..v2", allow=allow).exit_code for allow in ((), ["missing"])] == [3, 3]
    assert "Left out: 6 runs of v2 whose GPU was throttled." in db.compare("v1..v2").notes


def test_across_devices_only_the_throttled_runs_that_would_count_are_told(db, write):
    a100 = steady("v1", 30, hardware="A100", **THROTTLED), steady("v2", 10, hardware="A100")
    h100 = steady("v1", 5, hardware="H100"), steady("v2", 30, hardware="H100", **THROTTLED)
    store(db, write, *a100, *h100)
    notes = db.compare(hardware="A100..H100").notes
    assert [note for note in notes if "throttled" in note] == ["Left out: 6 runs of H100 whose GPU was throttled."]


def test_a_launched_run_that_is_too_short_for_energy_has_lost_nothing(db, write):
    launched = {"env": {"launch": "a1"}}
    energy = steady("v1", 90, metric="gpu_energy", unit="J", **launched)
    store(db, write, steady("v1", 10, **launched), energy, steady("v2", 10, **launched))
    assert set(verdicts(db.compare("v1..v2")).values()) == {"same"}
    assert db.check("v1..v2").exit_code == 0


def test_energy_is_swayed_by_the_machine_as_a_time_is_but_never_leads_one(db, write):
    figures = {"energy": "J", "step_time": "s"}
    store(db, write, *(steady(at, 9, metric=name, unit=unit) for at in ("v1", "v2") for name, unit in figures.items()))
    found = {row.series.metric: (is_timed(row.series), row.is_main) for row in db.compare("v1..v2").rows}
    assert found == {"energy": (True, False), "step_time": (True, True)}
