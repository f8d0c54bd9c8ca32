"""The verdicts on a whole comparison. docs/verdicts.md explains the method."""

import math
from collections.abc import Sequence
from dataclasses import replace

from perfdb.stats.verdicts.estimates import ENOUGH_REPEATS, WORTH_RERUNNING, Estimate, estimates, uses_history
from perfdb.stats.verdicts.evidence import Evidence, Scaled, scaled
from perfdb.stats.verdicts.exact import ONE_DIGIT, exact_verdict
from perfdb.stats.verdicts.verdict import SUSPECT_BEYOND, Judgement, direction, relative_change, typical

_RERUNS_WITH_HISTORY = (2, 2)
_RERUNS = (5, 5)
_WELL_KNOWN = 8
"""With fewer degrees of freedom the noise is a rough guess, and a large change is a suspect on its size."""
_ROUND_COUNTS = (5, 10, 20, 50)
_NOT_FINITE = "Runs of the base that gave no finite number are left out."
_LONE_RUNS = "One run a side cannot show the noise: 5 runs a side would settle it."


def judge_suite(suite: Sequence[Evidence], suspect_beyond: float = SUSPECT_BEYOND) -> list[Judgement]:
    given, suite = suite, [_with_finite_base(one) for one in suite]
    judged = {row: plain for row, one in enumerate(suite) if (plain := _not_finite(one) or exact_verdict(one))}
    noisy = {row: _staged(scaled(one)) for row, one in enumerate(suite) if row not in judged}
    found = estimates(list(noisy.values()))
    for place, (row, one) in enumerate(noisy.items()):
        judgement = _measured(one, found[place], suspect_beyond) if place in found else _lone(one, suspect_beyond)
        judged[row] = replace(judgement, reruns=(0, 0)) if one.evidence.head_again else judgement
    for row in (row for row, one in enumerate(suite) if one is not given[row]):
        judged[row] = replace(judged[row], note=f"{_NOT_FINITE} {judged[row].note or ''}".strip())
    return [_doubting_zero(one, judged[row]) for row, one in enumerate(suite)]


def _with_finite_base(one: Evidence) -> Evidence:
    finite = [value for value in one.all_base if math.isfinite(value)]
    return replace(one, base=finite, base_again=()) if 0 < len(finite) < len(one.all_base) else one


def _staged(one: Scaled) -> Scaled:
    """Re-runs that make no second experiment, such as those made for another comparison, are runs like any other."""
    repeated = min(len(one.base_again), len(one.head_again)) >= ENOUGH_REPEATS
    second = bool(one.head_again) and (uses_history(one) or repeated)
    if second or not (one.base_again or one.head_again):
        return one
    return replace(one, base=one.base + one.base_again, head=one.head + one.head_again, base_again=[], head_again=[])


def _not_finite(one: Evidence) -> Judgement | None:
    if not all(map(math.isfinite, one.all_base)):
        return Judgement("unsure", note="The value at the base is not a finite number.")
    if not all(map(math.isfinite, one.all_head)):
        return Judgement("failed", note="A value at the head is not a finite number.")
    return None


def _lone(one: Scaled, suspect_beyond: float) -> Judgement:
    evidence = one.evidence
    old, new = evidence.base[0], evidence.head[0]
    change = relative_change(old, new)
    if change and _within_one_digit(evidence, old, new):
        return Judgement("unsure", change, note=ONE_DIGIT)
    verdict = direction(change, evidence.better) if abs(change) > suspect_beyond else "unsure"
    worth_it = abs(change) > (suspect_beyond / 2 if evidence.tolerance is None else evidence.tolerance)
    return Judgement(verdict, change, note=_LONE_RUNS, reruns=_RERUNS if worth_it else (0, 0))


def _measured(one: Scaled, estimate: Estimate, suspect_beyond: float) -> Judgement:
    evidence = one.evidence
    old, new = typical(evidence.all_base), typical(evidence.all_head)
    change = relative_change(old, new)
    low, high = (one.as_change(estimate.difference + side * estimate.half_width, old) for side in (-1, 1))
    found = Judgement("unsure", change, low=low, high=high, earlier_runs=one.earlier_runs * estimate.from_history)
    narrow = -evidence.same_within <= low and high <= evidence.same_within
    if change == 0 or abs(change) < evidence.floor or _within_one_digit(evidence, old, new):
        note = ONE_DIGIT if abs(change) > evidence.floor else _what_would_settle(one, estimate)
        return replace(found, verdict="same") if narrow else replace(found, note=note)
    moved, large = direction(change, evidence.better), abs(change) > suspect_beyond
    if one.head_again:
        if estimate.confirmed:
            return replace(found, verdict=moved, confirmed=True)
        verdict = moved if large and (estimate.stands_out or estimate.beyond_calm) else "same" if narrow else "unsure"
        return replace(found, verdict=verdict, note="Re-runs did not confirm it.")
    reruns = _RERUNS_WITH_HISTORY if estimate.from_history else _RERUNS
    if estimate.confirmed:
        # One run can be a spike of a size that the history has not yet shown.
        lone = estimate.from_history and len(one.head) == 1
        return replace(found, verdict=moved, confirmed=True, reruns=reruns if lone else (0, 0))
    doubtful = estimate.t > WORTH_RERUNNING
    noise_in_doubt = estimate.beyond_calm or (doubtful and estimate.freedom < _WELL_KNOWN)
    if estimate.stands_out or (large and noise_in_doubt):
        note = f"Noise could still explain it: {reruns[1]} more runs a side would settle it."
        return replace(found, verdict=moved, note=note, reruns=reruns)
    if doubtful and abs(change) >= (evidence.tolerance or 0):
        return replace(found, note=_what_would_settle(one, estimate), reruns=reruns)
    return replace(found, verdict="same") if narrow else replace(found, note=_what_would_settle(one, estimate))


def _what_would_settle(one: Scaled, estimate: Estimate) -> str:
    """By confirming a change of the size seen, or by bringing the interval within the tolerance."""
    size = abs(estimate.difference)
    error = max(size / 4.5 if size >= one.evidence.floor else 0, (one.evidence.same_within - size) / 2.2, 1e-9)
    needed = max(2 * estimate.run_variance / error**2, min(len(one.base), len(one.head)) + 1)
    runs = next((count for count in _ROUND_COUNTS if count >= needed), None)
    if runs is None:
        return f"Too noisy to settle in {_ROUND_COUNTS[-1]} runs a side."
    return f"About {runs} runs a side, taking turns, would settle it."


def _doubting_zero(one: Evidence, found: Judgement) -> Judgement:
    if found.verdict != "better" or one.better != "lower":
        return found
    is_zero = not any(one.all_head) and (one.timed or not one.exact)
    if is_zero or (one.timed and max(one.all_head) <= 0 < min(one.all_base)):
        note = f"It fell {'to' if is_zero else 'below'} zero, which is more often a broken measurement than a gain."
        return Judgement("changed", found.change, note=note)
    return found


def _within_one_digit(one: Evidence, old: float, new: float) -> bool:
    return abs(new - old) <= one.resolution * 1.001
