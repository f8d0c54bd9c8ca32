"""hyperfine's console output, CSV and Markdown."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

TIMES = "  Time (mean ± σ):  2.0 ms ±  0.1 ms  [User: 1.0 ms, System: 0.5 ms]\n"


def test_each_time_on_the_console_has_its_own_unit_and_precision():
    pack, unpack = parse_file("hyperfine-console/first.log").runs
    assert values(pack) == {
        "wall_time": 1.204,
        "cpu_time[user]": 0.9124,
        "cpu_time[system]": 0.08,
        "wall_time_min": 1.17,
        "wall_time_max": 1.262,
    }
    assert (by_metric(pack)["wall_time"].resolution, values(unpack)["wall_time"]) == (0.001, 0.0006405)
    assert (unpack.benchmark, unpack.params) == ("./unpack in.pk", {"level": "3", "codec": "lz"})


def test_the_second_versions_table_counts_in_billions_and_gives_mean_memory():
    pack, unpack = parse_file("hyperfine-console/second.log").runs
    assert values(pack) == {
        "wall_time": 0.2406,
        "wall_time_min": 0.233,
        "wall_time_max": 0.2499,
        "memory_rss_mean": 20.5 * 2**20,
        "instructions": 3.2e9,
    }
    assert (unpack.benchmark, values(unpack)) == ("./unpack in.pk", {"wall_time": 0.0802})


def test_a_row_that_is_cut_short_gives_no_shortened_number():
    text = (SAMPLES / "hyperfine-console/second.log").read_text()
    assert "wall_time_max" not in values(parse_text(text[: text.index("249.9 ms") + 7]).run)


def test_garbled_signs_and_a_quotation_change_nothing():
    text = "> > Benchmark #1: ls\n>>  Time (mean ┬▒ ¤â):  1.5 s ┬▒ 0.1 s\n>   Range (min ÔÇª max):  1.4 s ÔÇª  1.7 s\n"
    assert values(parse_text(text).run) == {"wall_time": 1.5, "wall_time_min": 1.4, "wall_time_max": 1.7}


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        (
            f"{TIMES}\n  Warning: Ignoring non-zero exit code.\n",
            "the command exited with an error, which hyperfine ignored",
        ),
        (
            "Error: Command terminated with non-zero exit code: 3. Use -i.\n",
            "command terminated with non-zero exit code: 3",
        ),
        ("", "cut off"),
    ],
)
def test_a_command_that_fails_or_never_ends_is_failed(ending, failure):
    runs = parse_text(f"Benchmark 1: ls\n{TIMES}Benchmark 2: rm\n{ending}").runs
    assert [run.failure for run in runs] == [None, failure]


def test_times_without_a_heading_are_a_run_with_no_name():
    runs = parse_text(f"Benchmark 1: ls\n{TIMES}{TIMES}  Range (min … max):  1.0 ms …  9.0 ms\n").runs
    assert [(run.benchmark, values(run).get("wall_time_max")) for run in runs] == [("ls", None), ("", 0.009)]
    assert values(parse_text(TIMES).run)["wall_time"] == 0.002


def test_columns_that_replace_the_command_are_its_name_and_params():
    header = "| Tool | Input | Mean [s] | Min [s] | Max [s] | Relative |\n|---|---|\n"
    run = parse_text(f"{header}| pack | big | 2.0 | 1.9 | 2.2 | 1.00 |\n").run
    assert (run.benchmark, run.params, values(run)["wall_time"]) == ("pack", {"input": "big"}, 2)


@pytest.mark.parametrize(
    ("name", "second", "path", "params"),
    [
        ("./pack -9", 1, "ci.log", {}),
        ("./pack -9", 2, "ci.log", {"occurrence": 2}),
        ("./pack -9", 1, "README.md", {"occurrence": 2}),
        ("old", 1, "ci.log", {"occurrence": 2}),
    ],
)
def test_only_a_command_line_that_a_log_runs_again_is_a_repeat(name, second, path, params):
    assert parse_text(f"Benchmark 1: {name}\n{TIMES}Benchmark {second}: {name}\n{TIMES}", path).runs[1].params == params


def test_a_scan_in_csv_has_the_names_of_the_json():
    run = parse_file("hyperfine-csv/scan.csv").run
    assert (run.benchmark, run.params) == ("./pack -j {Jobs} a,b", {"Jobs": "4"})
    assert values(run).keys() == values(parse_file("hyperfine/scan.json").runs[0]).keys() - {"memory_rss"}


def test_the_second_versions_csv_states_its_units():
    columns = [
        f"{one}_{end}" for one in ("time_wall_clock", "memory_peak_resident") for end in ("unit", "stddev", "median")
    ]
    run = parse_text(f"command,{','.join(columns)}\nls,ms,1,12.5,KiB,0,4\n").run
    assert values(run) == {"wall_time_median": 0.0125, "memory_rss": 4096}


def test_markdown_keeps_a_commands_pipe_and_leaves_out_the_ratio():
    run = parse_file("hyperfine-markdown/pack.md").runs[0]
    assert run.benchmark == "cat in.bin | ./pack"
    assert values(run) == {"wall_time": 0.812, "wall_time_min": 0.8013, "wall_time_max": 0.8249}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        (
            "Mean [s] | Min…Max [s]",
            "2.5 ± 0.1 | 2.4…2.7",
            {"wall_time": 2.5, "wall_time_min": 2.4, "wall_time_max": 2.7},
        ),
        ("Mean Wall Time [µs] | Change", "80.5 ± 1.0 | +5.0%", {"wall_time": 0.0000805}),
        ("Mean Memory [KiB] | Change", "2.0 ± 0.0 | ", {"memory_rss_mean": 2048}),
    ],
)
def test_markdown_of_early_and_late_versions(header, cells, expected):
    assert values(parse_text(f"| Command | {header} |\n|:---|---:|---:|\n| `ls` | {cells} |\n").run) == expected


def test_a_call_that_is_exported_in_several_forms_is_stored_once(cli, write):
    item = {"command": "ls -3", "mean": 0.00203, "stddev": 0, "exit_codes": [1], "parameters": {"n": "3"}}
    write("logs/ls.json", json.dumps({"results": [item | {"user": 0.001, "system": 0.0005, "min": 0.002}]}))
    write("logs/ls.log", f"Benchmark 1: ls -3\n{TIMES}")
    write("logs/ls.md", "| Command | Mean [ms] |\n|---|---|\n| `ls -3` | 2.0 ± 0.1 |\n| `ls -4` | 7.0 ± 0.1 |\n")
    cli("ingest", "logs")
    rows = map(json.loads, cli("export", "--format", "jsonl").out.splitlines())
    stored = sorted((row["benchmark"], row["value"], row["status"]) for row in rows if row["metric"] == "wall_time")
    assert stored == [("ls -4", 0.007, "ok"), ("ls -{n}", 0.00203, "failed")]
