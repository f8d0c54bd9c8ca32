"""llama-bench, in each of its outputs."""

import json

import pytest
from parsing import SAMPLES, parse_file, parse_text, values

from perfdb.errors import ReadError


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


DEFAULTS = {"depth": "0", "fa": "auto"}
TABLE = sample("llama-bench-md/cuda.txt")


def test_each_row_of_llama_bench_takes_the_device_above_and_the_build_below():
    runs = parse_text(
        TABLE + TABLE.replace("4070", "4090").replace("4be71c0d", "5cf82d1e9").replace("pp256", "pp 256")
    ).runs
    assert [(run.hardware, run.commit.name) for run in runs[1:3]] == [
        ("RTX 4070", "4be71c0d"),
        ("RTX 4090", "5cf82d1e9"),
    ]
    assert runs[1].params == {
        "test": "tg64",
        "depth": "2048",
        "fa": "1",
        "provider": "CUDA",
        "size": "1.70GiB",
        "devices": 1,
    }
    assert (runs[2].params["test"], values(runs[2])) == ("pp256", {"throughput": 4100.5})


def test_a_llama_bench_table_with_no_build_line_was_cut_off():
    run = parse_text(TABLE.partition("0.25 ±")[0]).run
    assert (run.failure, values(run)) == ("cut off", {"throughput": 4100.5})


@pytest.mark.parametrize(
    ("path", "ending", "failure"),
    [
        ("notes.md", "\n", None),
        ("notes.md", "|\n", None),
        ("notes.txt", "\n```\n", None),
        ("bench.log", "\n", "cut off"),
        ("notes.md", "\n| heron | tg", "cut off"),
        ("notes.md", "\nSegmentation fault\n", "crashed: Segmentation fault"),
    ],
)
def test_only_a_pasted_llama_bench_table_is_whole_without_its_build_line(path, ending, failure):
    run = parse_text(f"| model | test | t/s |\n| - | - | - |\n| heron | pp8 | 70.25 ± 0.50 |{ending}", path).run
    assert (run.failure, run.commit, values(run)) == (failure, None, {"throughput": 70.25})


def test_a_llama_bench_table_in_comments_takes_a_missing_column_from_its_command():
    table = "# | backend | test | t/s |\n# | Metal,BLAS | tg8 | 9.50 ± 0.25 |\n# build: 5cf82d1e9 (7)\n"
    run = parse_text(f"llama-bench -m heron.gguf -ngl 0\n{table}", "notes.md").run
    assert (run.params["ngl"], run.commit.name, values(run)) == ("0", "5cf82d1e9", {"throughput": 9.5})


def test_llama_bench_with_no_device_chosen_ran_on_the_cpu():
    runs = parse_text(TABLE.replace("| fa |", "| dev |").replace("|  1 |", "| none |")).runs
    assert [run.hardware for run in runs] == ["CPU", "CPU"]


def test_a_vulkan_device_line_among_the_rows_is_no_row():
    head, rule, rows = "\n".join(TABLE.split("\n")[2:]).replace("CUDA", "Vulkan").split("\n", 2)
    device = "ggml_vulkan: Found 1 Vulkan devices:\nggml_vulkan: 0 = Arc B570 (RADV X1) (mesa) | uma: 0 | fp16: 1"
    runs = parse_text(f"./llama-bench -m m/heron-Q4_0.gguf\n{head}\n{rule}\n{device}\n{rows}").runs
    assert [(run.benchmark, run.hardware, run.params["driver"]) for run in runs] == [
        ("heron-Q4_0", "Arc B570", "mesa")
    ] * 2


def test_llama_bench_with_no_gpu_ran_on_the_cpu_whatever_its_layers():
    run = parse_file("llama-bench-json/cpu.jsonl").run
    assert (run.benchmark, run.hardware) == ("heron-3b-Q4_0", "AMD EPYC 7543 32-Core Processor")
    assert run.params == {"test": "tg64", "provider": "CPU", "threads": "32", "fa": "1", "depth": "0"}
    assert [(r.value, list(r.samples)) for r in run.results] == [(32.5, [34, 31]), (2, [1.9, 2.1])]


def test_an_array_that_was_cut_off_keeps_its_whole_objects():
    test = json.dumps(json.loads(sample("llama-bench-json/cpu.jsonl").split("\n")[1]), indent=2)
    parsed = parse_text(f"[\n{test},\n{test[:200]}")
    assert (len(parsed.runs), bool(parsed.warnings)) == (1, True)
    with pytest.raises(ReadError, match="cut off"):
        parse_text(test[:-5])


def test_llama_bench_csv_and_sql_have_the_fields_of_its_json():
    run = parse_file("llama-bench-csv/cuda.csv").run
    assert (run.hardware, run.params) == (
        "L4",
        {"test": "pp256+tg32", "provider": "CUDA", "fa": "1", "depth": "0", "devices": 2},
    )
    assert values(parse_file("llama-bench-sql/cuda.sql").run) == {"throughput": 3100.25}


CSV = sample("llama-bench-csv/cuda.csv")


def test_csv_is_read_amid_any_amount_of_stderr_and_under_each_header_in_turn():
    chatter = "llama-bench: benchmark 1/2: starting\n" * 30
    later = CSV.replace("flash_attn", "n_depth").replace('"900.5"', '"700,250000"')
    parsed = parse_text(chatter + CSV.replace("\n", f"\n{chatter}") + later)
    assert [(run.params.get("depth"), run.results[0].value) for run in parsed.runs] == [("0", 900.5), ("1", 700.25)]
    assert not parsed.warnings


def test_csv_that_a_spreadsheet_saved_again_is_read_too():
    text = "model_filename;n_prompt;n_gen;avg_ts\nheron.gguf;8;0;70,25\n"
    assert values(parse_text(text, "bench.csv").run) == {"throughput": 70.25}


def test_a_row_of_csv_that_was_cut_off_is_left_out():
    parsed = parse_text(CSV + CSV.split("\n")[1].partition("0.5")[0])
    assert (len(parsed.runs), bool(parsed.warnings)) == (1, True)


@pytest.mark.parametrize(("flags", "is_read"), [(["1", "0"], True), (["1", "0", "0"], True), (["1", "0", "x"], False)])
def test_older_rows_may_have_a_flag_of_a_backend_that_their_header_lacks(flags, is_read):
    names = "build_commit build_number cuda metal cpu_info gpu_info model_filename n_prompt n_gen avg_ts stddev_ts"
    row = ["4be71c0", "900", *flags, "EPYC 7543", "Tesla T4", "heron.gguf", "0", "64", "41.5", "0.5"]
    table = '{}\n"{}"\n'.format(",".join(names.split()), '","'.join(row))
    statement = "INSERT INTO test ({}) VALUES ('{}');\n".format(", ".join(names.split()), "', '".join(row))
    for text in (table, statement):
        found = [(run.hardware, run.params, values(run)) for run in parse_text(text).runs]
        assert (
            found
            == [("T4", DEFAULTS | {"test": "tg64", "provider": "CUDA", "devices": 1}, {"throughput": 41.5})] * is_read
        )


def test_a_library_of_linear_algebra_is_no_part_of_the_processor():
    text = sample("llama-bench-json/cpu.jsonl").replace("AMD EPYC", "OpenBLAS, AMD EPYC")
    assert parse_text(text).run.hardware == "AMD EPYC 7543 32-Core Processor"


def table_on(device, rate="9.50"):
    return f"| backend | dev | test | t/s |\n| OpenCL | {device} | tg8 | {rate} ± 0.25 |\n"


@pytest.mark.parametrize(
    ("line", "device", "hardware"),
    [
        ("ggml_opencl: device: 'Adreno 700 (OpenCL 3.0 Adreno 700)'", "GPUOpenCL", "Adreno 700"),
        ("ggml_opencl: device: 'Adreno 700 (OpenCL 3.0 Adreno 700)'", "HTP0", "NPU"),
        ("| 0| [level_zero:gpu:0]|    Arc B570|  20.1|  160|\n| 0| [level_zero:gpu:0]|      Y|", "auto", "Arc B570"),
    ],
)
def test_opencl_and_sycl_name_their_devices_in_their_own_ways(line, device, hardware):
    assert parse_text(f"{line}\n{table_on(device)}build: 5cf82d1e9 (7)\n").run.hardware == hardware


@pytest.mark.parametrize(("printed", "value"), [("1209,50", 1209.5), ("1,209.50", 1209.5), ("1,209", 1209)])
def test_a_rate_may_have_a_decimal_comma(printed, value):
    assert values(parse_text(table_on("auto", printed)).run) == {"throughput": value}


def test_a_table_that_ends_in_the_tools_own_error_fails_for_that_reason():
    run = parse_text(f"{table_on('auto')}main: error: failed to load model 'egret.gguf'\n").run
    assert (run.failure, run.failure_line) == ("crashed: failed to load model 'egret.gguf'", 3)


def test_all_the_layers_are_one_setting_in_either_spelling():
    runs = parse_text("| ngl | test | t/s |\n| 99 | tg8 | 9.50 ± 0.25 |\n| -1 | tg8 | 9.75 ± 0.25 |\n").runs
    assert [run.params for run in runs] == [DEFAULTS | {"test": "tg8"}] * 2


def test_a_page_may_quote_the_output():
    quoted = "".join(f"> {line}" for line in TABLE.splitlines(True))
    assert parse_text(quoted, "notes.md").runs == parse_text(TABLE, "notes.md").runs


def test_repacking_and_the_way_of_loading_are_params_only_away_from_their_defaults():
    rows = "| heron | CPU | 1 | auto | tg8 | 20.50 ± 0.10 |\n| heron | CPU | 0 | none | tg8 | 10.50 ± 0.10 |\n"
    usual, other = parse_text(f"| model | backend | rpk | lm | test | t/s |\n{rows}\nbuild: abc1234 (7)\n").runs
    assert usual.params == DEFAULTS | {"test": "tg8", "provider": "CPU"}
    assert other.params == usual.params | {"rpk": "0", "lm": "none"}


@pytest.mark.parametrize(("build", "stated", "flash"), [(5000, False, "0"), (9500, -1, "auto")])
def test_a_default_that_the_table_leaves_out_is_the_value_that_json_states(build, stated, flash):
    table = f"| backend | test | t/s |\n| CPU | tg8 | 9.50 ± 0.25 |\nbuild: 5cf82d1e9 ({build})\n"
    fields = {"build_number": build, "backends": "CPU", "n_prompt": 0, "n_gen": 8, "n_depth": 0, "avg_ts": 9.5}
    printed, saved = parse_text(table).run, parse_text(json.dumps(fields | {"flash_attn": stated, "n_ubatch": 512})).run
    assert printed.params == saved.params == {"test": "tg8", "provider": "CPU", "depth": "0", "fa": flash}
    assert printed.env["n_ubatch"] == saved.env["n_ubatch"] == "512"


TWO_GPUS = (
    "ggml_cuda_init: found 2 CUDA devices:\n"
    "  Device 0: NVIDIA L4, compute capability 8.9\n  Device 1: NVIDIA A10, compute capability 8.6\n"
)


def test_a_gpu_with_no_share_of_the_tensors_takes_no_part():
    rows = "| backend | ts | test | t/s |\n| CUDA | 0.00/1.00 | tg8 | 9.50 ± 0.25 |\n"
    run = parse_text(TWO_GPUS + rows).run
    assert (run.hardware, run.params["devices"]) == ("A10", 1)


def test_zendnn_runs_on_the_cpu():
    assert parse_text("| backend | test | t/s |\n| ZenDNN | tg8 | 9.50 ± 0.25 |\n").run.hardware == "CPU"


def test_a_cell_may_hold_bars_and_a_blank_one_repeats_the_row_above():
    rows = "| model | ot | test | t/s |\n| heron | (up|down)=CPU | pp8 | 90.50 ± 0.25 |\n|  | | tg8 | 9.50 ± 0.25 |\n"
    assert [(run.benchmark, run.params["ot"]) for run in parse_text(rows).runs] == [("heron", "(up|down)=CPU")] * 2


def test_a_log_that_ends_before_its_table_is_a_failed_run_of_no_stated_benchmark():
    run = parse_text(TWO_GPUS).run
    assert (run.benchmark, run.failure) == ("", "cut off")
    assert not parse_text(f"{TWO_GPUS}llama_model_loader: loaded meta data\n").runs
