"""MLPerf Tiny's results, from both of its runners."""

import pytest
from parsing import SAMPLES, by_metric, parse_text, values

WINDOW = "Performance results for window 1\n  # Inferences : 90\n  Runtime: 11.25 sec.\n  Throughput: 8.0 inf./sec.\n"
MET = "  Runtime requirements have been met.\n"
MEDIAN = "0301.101500 ulp-mlperf: Median throughput is      8.000 inf./sec.\n"


def test_an_energy_test_gives_joules_and_keeps_its_throughput_apart():
    path = "closed/Example/results/Kestrel_M7/kws/energy/results.txt"
    run = parse_text((SAMPLES / "mlperf-tiny/results.txt").read_text(), path).run
    assert values(run) == {"energy": 0.0004105, "throughput[energy_test]": 25}
    assert (by_metric(run)["energy"].unit, by_metric(run)["energy"].resolution) == ("J", 1e-9)
    assert (run.benchmark, run.hardware, run.params["system"]) == ("tiny-kws", "Kestrel_M7", "Example/Kestrel_M7")


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        (WINDOW + MET + MEDIAN, None),
        (WINDOW + MEDIAN, "invalid: a window did not meet the runtime requirements"),
        (WINDOW + MET, "cut off"),
    ],
)
def test_a_performance_test_needs_its_median_and_long_enough_windows(text, failure):
    run = parse_text(text).run
    assert (values(run), run.failure) == ({"throughput": 8}, failure)


@pytest.mark.parametrize("lines", [("Top-1: 86.5%", "AUC: 0.97"), ("Top 1% = 86.5", "AUC = 0.97")])
def test_accuracy_is_read_in_the_words_of_either_runner(lines):
    run = parse_text("".join(f"00100.500 ulp-mlperf: {line}\n" for line in lines)).run
    assert [(one.metric, one.value, one.unit) for one in run.results] == [("top1", 86.5, "%"), ("auc", 0.97, "")]


def test_a_streaming_test_gives_its_misses_and_its_duty_cycle():
    text = "Accuracy: 45 True positives, 5 False negatives, 2 False positives\nAverage duty cycle: 0.25\n"
    assert values(parse_text(f"{text}Estimated throughput: 120.5 inf./sec.\n").run) == {
        "false_negatives": 5,
        "false_positives": 2,
        "duty_cycle": 0.25,
        "throughput[estimated]": 120.5,
    }


def test_a_tiny_result_that_ends_with_its_unit_and_no_line_end_is_whole():
    assert parse_text((SAMPLES / "mlperf-tiny/results.txt").read_text().rstrip()).run.failure is None
