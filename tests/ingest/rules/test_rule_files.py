"""Formats written as YAML: what they read, what is refused, and how they are found."""

import math
import re

import pytest
import yaml
from manual import ROOT
from parsing import by_metric, values

from perfdb.errors import ReadError, UsageError
from perfdb.ingest.document import Document
from perfdb.ingest.files import limits
from perfdb.ingest.pipeline import registry
from perfdb.ingest.rules.formats import load_rule
from perfdb.ingest.rules.proof import prove
from perfdb.settings.file import load_settings
from perfdb.settings.formats import rule_files

MANUAL = (ROOT / "docs/add-a-format.md").read_text()
SMALLEST, FULLEST = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
SAMPLE = "samples: [{line: 'speed 5.0', expect: {throughput: 5}}]\n"


def speed_rule(options="", rest=""):
    return f"metrics:\n  throughput: {{pattern: 'speed {{value}}', {options}}}\n{rest}\n{SAMPLE}"


def own(formats):
    (added,) = [format for format in formats if format.name not in {one.name for one in registry.known_formats()}]
    return added


@pytest.fixture
def load(write):
    return lambda rule: registry.formats_with([write("mine.yaml", rule)])


@pytest.fixture
def read(load):
    def read(rule, log):
        document = Document.of(log)
        runs = list(own(load(rule)).parse(document))
        read.warnings = [str(warning) for warning in document.warnings]
        return runs

    return read


@pytest.mark.parametrize("file", registry.built_in_rule_files() or [None], ids=str)
def test_built_in_rules_pass_their_samples_and_are_cheap_to_recognise(file, write):
    rule = load_rule(file or write("manual.yaml", FULLEST))
    assert prove(rule) == []
    assert rule.recognise or rule.needs
    assert rule.written["summary"]


def test_the_manuals_fullest_rule_reads_a_log(read):
    good, failed = read(FULLEST, yaml.safe_load(FULLEST)["samples"][0]["lines"])
    throughput = by_metric(good)["throughput"]
    assert (throughput.value, throughput.unit, throughput.line) == (790.4, "samples/s", 6)
    assert (list(throughput.samples), list(throughput.steps), throughput.warmup) == ([53.3, 800], [10, 20], 1)
    assert list(by_metric(good)["step_time"].samples) == [1.2, 0.08]
    assert (good.benchmark, good.commit.name, good.env) == ("resnet50", "3f9a1c2", {"kestrel_version": "2.4"})
    assert (failed.failure, failed.failure_line, failed.hardware) == ("loss is not finite", 8, "NVIDIA L40S")
    assert failed.time - good.time == 300


@pytest.mark.parametrize(
    ("options", "value"),
    [("", 25), ("warmup: 1", 30), ("reduce: max", 70), ("reduce: mean, warmup: 1", 40), ("reduce: first", 1)],
)
def test_samples_are_reduced_after_warm_up(read, options, value):
    (run,) = read(speed_rule(options), "speed 1\nspeed 20\nspeed 70\nspeed 30\n")
    assert values(run) == {"throughput": value}
    assert len(run.results[0].samples) == 4


def test_a_greedy_pattern_still_takes_the_whole_number(read):
    rule = f"metrics: {{throughput: 'speed.*{{value}}'}}\n{SAMPLE}"
    assert values(read(rule, "speed is 812.25\n")[0]) == {"throughput": 812.25}


def reading(pattern, sample):
    proof = {"line": sample, "expect": {"loss": 5}}
    return yaml.safe_dump({"metrics": {"loss": pattern}, "samples": [proof]})


@pytest.mark.parametrize(
    ("pattern", "sample", "line", "numeral"),
    [
        *(
            ("loss {value}", "loss 5", f"loss {numeral}", numeral)
            for numeral in (
                "0,123",
                "4,5",
                "1.234,5",
                "1_000",
                "1'000",
                "1 234",
                "1.2.3",
                "4-8",
                "1:23.5",
                "1.5k",
                "0x1F",
            )
        ),
        *(
            (pattern, "at 5 GB", f"at {numeral} GB", numeral)
            for pattern in ("{value} GB", "at {value} GB", ".*{value} GB", r"(\d+) GB")
            for numeral in ("3,5", "1 234.5", "12,34,567", "4-8", "2 × 10^3")
        ),
        ("lat {value} ?{unit}", "lat 5 x", "lat 1m30s", "1m30"),
        ("{value}s", "5s", "Took 1m 23.5s", "1m 23.5"),
        ("Took {value} sec", "Took 5 sec", "Took 2 hours, 3 minutes and 4 seconds", "2 hours, 3 minutes and 4"),
        ("loss {value},", "loss 5,", "loss 1,024 now", "1,024"),
        (r"^a,(\d+),", "a,5,", "a,10,812,x", "10,812"),
    ],
)
def test_a_piece_of_a_number_is_never_taken(read, pattern, sample, line, numeral):
    rule = reading(pattern, sample).replace("loss: 5\n", "loss: 5 x\n" if "{unit}" in pattern else "loss: 5\n")
    assert read(rule, f"{line}\n") == []
    assert read.warnings[0].startswith(f"-:1: loss is `{numeral}` here, which is not one plain number; left it out.")


@pytest.mark.parametrize(
    ("pattern", "sample", "line", "value"),
    [
        *(
            (pattern, "at 5 dB", f"at {printed} dB", value)
            for pattern in ("at {value} dB", "at.*{value} dB", r"(\d+) dB")
            for printed, value in (("-0.5", -0.5), ("−0.5", -0.5), (".5", 0.5), ("3e-4", 3e-4), ("1,024.5", 1024.5))
        ),
        *(
            ("{value} dB", "5 dB", f"{lead}812.5 dB", 812.5)
            for lead in ("step 10 ", "3/10 ", "bs=4 ", "12:00:11 ", "2026-03-11 ", "fp16,", "gpu0:", "net50-", "so...")
        ),
        ("^{step},{value},{number}", "1,5,2", "10,7,3", 7),
        ("{number} {value} dB", "1 5 dB", "1 234.5 dB", 234.5),
        ("{value}k tokens", "5k tokens", "1.5k tokens", 1.5),
        ("loss={value}", "loss=5", "loss=0.25,acc=0.5", 0.25),
    ],
)
def test_a_number_is_taken_whole_and_apart_from_its_neighbours(read, pattern, sample, line, value):
    (run,) = read(reading(pattern, sample), f"{line}\n")
    assert (values(run), read.warnings) == ({"loss": value}, [])


def test_steps_and_params_are_taken_whole(read):
    rule = f"metrics: {{throughput: '(?:it {{step}} )?speed {{value}}'}}\n{SAMPLE}"
    rule += "context: {params: {bs: {pattern: 'batch {value}'}}}"
    (run,) = read(rule, "batch 1_000\nit 900 speed 5\nit 1,000 speed 6\n")
    assert (run.params, list(run.results[0].steps)) == ({"batch_size": "1_000"}, [900, 1000])
    assert "`1_000` here; kept it as printed" in read.warnings[0]


def test_a_run_with_only_warm_up_samples_fails_unless_it_prints_its_own_figure(read):
    rule = speed_rule("warmup: 2, headline: 'mean {value}'")
    (run,) = read(rule, "speed 10\nspeed 20\n")
    assert (run.failure, list(run.results[0].samples)) == ("throughput has no sample after warm-up", [10, 20])
    assert "lower metrics.throughput.warmup of mine" in read.warnings[0]
    for ending in ("speed 30\n", "mean 30\n"):
        (run,) = read(rule, f"speed 10\nspeed 20\n{ending}")
        assert (run.status, values(run), read.warnings) == ("ok", {"throughput": 30}, [])


def test_a_nan_is_kept_and_other_text_is_warned_of(read):
    (run,) = read(f"metrics: {{throughput: 'speed (\\S+)'}}\n{SAMPLE}", "speed n/a\nspeed nan\n")
    assert math.isnan(run.results[0].value)
    assert read.warnings == ["-:1: throughput is `n/a` here, which is no number; left it out."]


def test_a_changed_param_begins_a_run(read):
    context = "context: {benchmark: {pattern: 'model {word}'}, params: {bs: {pattern: 'batch {value}'}}}"
    log = "model a\nbatch 1\nspeed 10\nbatch 1\nspeed 12\nbatch 2\nspeed 20\nmodel b\nbatch 1 speed 7\n"
    runs = read(speed_rule(rest=context), log)
    assert [(run.benchmark, run.params["batch_size"], run.results[0].value) for run in runs] == [
        ("a", "1", 11),
        ("a", "2", 20),
        ("b", "1", 7),
    ]


def test_settings_printed_last_belong_to_the_run_they_end(read):
    rest = "context: {params: {batch_size: {pattern: 'batch {value}'}}}\nrun: {end: '^done'}"
    runs = read(speed_rule(rest=rest), "speed 10\ndone batch 1\nspeed 20\ndone batch 2\n")
    assert [(run.params["batch_size"], run.results[0].value, run.status) for run in runs] == [
        ("1", 10, "ok"),
        ("2", 20, "ok"),
    ]


def test_unfinished_and_crashed_runs_keep_what_they_measured(read):
    log = "go\nspeed 3\ndone\ngo\nspeed 4\nRuntimeError: CUDA out of memory.\ngo\ngo\nspeed 6\n"
    runs = read(speed_rule(rest="run: {start: '^go', end: '^done'}"), log)
    assert [(run.failure, values(run)) for run in runs] == [
        (None, {"throughput": 3}),
        ("out of memory", {"throughput": 4}),
        ("cut off", {}),
        ("cut off", {"throughput": 6}),
    ]


@pytest.mark.parametrize(
    ("ending", "kept"), [("speed 8", 1), ("speed 81.", 1), ("speed 81.2", 1), ("speed 81.25", 2), ("speed 8 ok", 2)]
)
def test_a_number_that_may_have_lost_digits_is_left_out(read, ending, kept):
    (run,) = read(speed_rule(), f"speed 80.75\n{ending}")
    assert (len(run.results[0].samples) or 1, len(read.warnings)) == (kept, 2 - kept)


def test_steps_that_restart_are_dropped(read):
    rule = f"metrics: {{throughput: '(?:it {{step}} )?speed {{value}}'}}\n{SAMPLE}"
    (run,) = read(rule, "it 1 speed 5\nit 2 speed 6\nit 1 speed 7\n")
    assert (list(run.results[0].samples), list(run.results[0].steps)) == ([5, 6, 7], [])


def test_a_log_whose_wording_changed_is_told_how_far_the_pattern_got(read):
    assert read(SMALLEST, "step 1 throughput: 9.5 tokens/sec\n") == []
    assert "wants `samples/sec`, but the line has `tokens/sec`" in read.warnings[0]


def test_a_runaway_pattern_refuses_the_file(read, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(ReadError, match="ran past"):
        read(f"metrics: {{throughput: '^(?:a|aa)*speed {{value}}$'}}\n{SAMPLE}", "a" * 90 + "speed 1x\n")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("metrics: {throughput: 'speed {value}'}", "samples: a rule needs a sample"),
        (SAMPLE, "metrics: name at least one"),
        (speed_rule("units: ms"), "metrics.throughput: there is no key units. Did you mean unit?"),
        (speed_rule("better: hihger"), "metrics.throughput.better: expected one of higher, lower, neither"),
        (speed_rule("warmup: -1"), "metrics.throughput.warmup: expected a count"),
        (speed_rule(rest="name: bmrt-test"), "name: bmrt-test is taken"),
        (speed_rule(rest="run: {end: '('}"), "run.end: `(` is not a regular expression"),
        (f"metrics: {{throughput: 'speed'}}\n{SAMPLE}", "metrics.throughput: it captures nothing"),
        (f"metrics: {{throughput: '(?P<x>.) {{value}}'}}\n{SAMPLE}", "a group may be named value, step or unit, not x"),
        (
            f"metrics: {{throughput: 'speed {{value}} it/s'}}\n{SAMPLE}",
            "as far as `speed 5.0`; there the pattern wants",
        ),
        (f"metrics: {{throughput: 'speed={{value}}'}}\n{SAMPLE}", "wants `={value}`, but the line has ` 5.0`"),
        (speed_rule().replace("throughput: 5}", "throughput: 5.01}"), "it expects 5.01, but the sample gives 5."),
        (speed_rule().replace("throughput: 5}", "thruput: 5}"), "called thruput. Did you mean throughput?"),
        (speed_rule().replace("throughput: 5}", "status: ok}"), "no sample expects a metric"),
        (speed_rule(rest="run: {end: bye}").replace("5}", "5, status: ok}"), "gives failed (cut off)"),
        ("- metrics", "expected lines of `key: value`"),
        ("metrics: [", "not valid YAML"),
    ],
)
def test_a_bad_rule_is_refused_with_its_file_and_key(load, rule, message):
    with pytest.raises(UsageError, match=r"mine\.yaml") as refusal:
        load(rule)
    assert message in str(refusal.value)


def test_a_metric_with_no_sample_is_warned_of(write):
    file = write("mine.yaml", f"metrics: {{throughput: 'speed {{value}}', loss: 'loss {{value}}'}}\n{SAMPLE}")
    assert [warning.message for warning in registry.catalogue([file]).warnings] == [
        "no sample expects loss, so its pattern is unproved."
    ]


def test_a_rule_is_read_again_only_when_it_changes(load, folder):
    first = load(SMALLEST)
    assert registry.formats_with([folder / "mine.yaml"]) is first
    assert own(load(FULLEST)).name == "kestrel"


def test_a_rule_owns_its_logs_but_not_itself(load):
    formats = load(SMALLEST)
    assert registry.claimants(Document.of("throughput: 3 samples/sec\n"), formats)[0] is own(formats)
    assert registry.claimants(Document.of("throughput: high\n"), formats) == []
    assert registry.claimants(Document.of(SMALLEST, "logs/mine.yaml"), formats) == []


def test_rule_files_are_named_by_path_or_pattern(write, folder):
    files = [write(name, SMALLEST) for name in ("one.yaml", "rules/a.yaml", "rules/b.yaml")]
    assert rule_files(load_settings(write("perfdb.yaml", "formats: [one.yaml, rules/*.yaml]"))) == tuple(files)
    with pytest.raises(UsageError, match=r"gone\.yaml cannot be read"):
        registry.formats_with([folder / "gone.yaml"])


def test_packages_add_formats_and_a_broken_one_costs_a_warning(write, folder, monkeypatch, request):
    python = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    write("site/kestrel_perf.py", f"{python}\nRULE_FILE = {str(write('site/rule.yaml', FULLEST))!r}\nOTHER = 3\n")
    write("site/kestrel-1.0.dist-info/METADATA", "Name: kestrel\nVersion: 1.0\n")
    points = "a = kestrel_perf:FORMAT\nb = kestrel_perf:RULE_FILE\nc = kestrel_perf:OTHER\nd = kestrel_absent:FORMAT\n"
    write("site/kestrel-1.0.dist-info/entry_points.txt", f"[perfdb.formats]\n{points}")
    monkeypatch.syspath_prepend(folder / "site")
    registry.installed.cache_clear()
    request.addfinalizer(registry.installed.cache_clear)
    found = registry.installed()
    assert [entry.format.name for entry in found.known if entry.provider == "kestrel"] == ["kestrel", "kestrel-json"]
    assert [warning.message[:24] for warning in found.warnings] == [
        "its format c is left out",
        "its format d is left out",
    ]
    document = Document.of('{"kestrel_cases": [{"name": "conv", "ms": 2.5}]}')
    (run,) = registry.claimants(document, found.formats)[0].parse(document)
    assert values(run) == {"latency": 0.0025}


def test_a_log_is_recognised_by_any_one_of_the_alternatives(load):
    format = own(load(speed_rule(rest="recognise: {any: [[heron, v2], egret]}")))
    logs = ("heron v2", "egret", "heron v1", "speed 5.0")
    assert [format.recognise(Document.of(log)) for log in logs] == [True, True, False, False]
