"""Tables of results in the READMEs of NVIDIA's example models and of sophon-demo."""

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

from perfdb.terms.units import base_unit

T4 = "#### Inference performance: NVIDIA T4\n\n"


def table(header, *rows):
    return "".join(f"| {row} |\n" for row in (header, "|".join("---" for _ in header.split("|")), *rows)) + "\n"


def test_a_whole_readme_gives_each_table_its_model_gpu_and_params():
    parsed = parse_file("nvidia-md-table/README.md")
    keys = ("mode", "precision", "batch_size", "devices")
    assert [(run.benchmark, run.hardware, *map(run.params.get, keys), values(run)) for run in parsed.runs[:6]] == [
        ("heron-v2", "A100 SXM4 80GB", "train", "tf32", "12", "8", {"perplexity": 31.4, "time_to_train": 9000}),
        (
            "heron-v2",
            "A100 SXM4 80GB",
            "train",
            "amp",
            "20",
            "8",
            {"perplexity": 31.55, "time_to_train[estimated]": 7200},
        ),
        ("heron-v2-base", "V100 SXM2 32GB", "train", "fp32", "24", "1", {"throughput": 9150}),
        ("heron-v2-base", "V100 SXM2 32GB", "train", "amp", "48", "1", {"throughput": 21400}),
        ("heron-v2-base", "V100 SXM2 32GB", "train", "amp", "48", "8", {"throughput": 160000}),
        ("heron-v2-base", "V100 SXM3 32GB", "train", "fp32", "24", "1", {"throughput": 9870}),
    ]
    assert (parsed.runs[2].results[0].unit, parsed.runs[2].env["container"]) == ("tokens/s", "21.07-py3")
    assert parsed.warnings == []


def test_a_caption_gives_precision_and_variant_and_code_is_no_heading():
    run = parse_file("nvidia-md-table/README.md").runs[6]
    assert (run.hardware, run.params["precision"], run.params["variant"]) == ("T4", "fp16", "torchscript")
    assert values(run) == {"throughput": 8120.5, "latency": 0.02364, "latency_p99": 0.0251}
    assert run.env["mem_len"] == "384"


def test_a_second_header_row_continues_the_first():
    runs = parse_file("nvidia-md-table/README.md").runs[7:]
    assert [
        (run.params["precision"], run.params["seq_len"], run.params["batch_size"], values(run)) for run in runs
    ] == [
        ("int8", "256", "1", {"latency_p95": 0.00415, "latency": 0.00395}),
        ("fp32", "256", "1", {"latency_p95": 0.0142, "latency": 0.01375}),
        ("int8", "256", "4", {"latency_p95": 0.00905, "latency": 0.00885}),
    ]
    assert {(run.benchmark, run.backend, run.hardware) for run in runs} == {("heron-large", "tensorrt", "T4")}


@pytest.mark.parametrize(
    ("label", "cell", "metric", "value", "unit", "better"),
    [
        ("Throughput-Average(sent/sec)", "301.5", "throughput", 301.5, "samples/s", "higher"),
        ("Avg throughput", "1,210 img/s", "throughput", 1210, "samples/s", "higher"),
        ("Number of mels used with mixed precision", "18,400", "throughput", 18400, "mels/s", "higher"),
        ("Mixed precision", "640.5", "throughput", 640.5, "items/s", "higher"),
        ("FP32 50% (tok/s)", "77", "throughput_median", 77, "tokens/s", "higher"),
        ("Latency-95%(ms)", "4.5", "latency_p95", 0.0045, "s", "lower"),
        ("90% Latency", "6.25 ms", "latency_p90", 0.00625, "s", "lower"),
        ("Latency confidence interval 100% (s)", "2.5", "latency_max", 2.5, "s", "lower"),
        ("FP32 training time", "90.5 minutes", "time_to_train", 5430, "s", "lower"),
        ("Time to train (min)", "2", "time_to_train", 120, "s", "lower"),
        ("Avg RTF", "3.5", "rtf", 3.5, "", "higher"),
        ("dev-other WER", "9.5", "wer[dev-other]", 9.5, "", "lower"),
        ("Mixed Precision Top1", "70.25 ± 0.1", "top1", 70.25, "", "higher"),
        ("R2 - BF16", "20.5", "rouge2", 20.5, "", "higher"),
        ("IoU (Intersection over Union)", "0.91", "iou", 0.91, "", "higher"),
        ("32 bit Top5", "91.5", "top5", 91.5, "", "higher"),
        ("Accuracy (mAP)", "25.5%", "map", 25.5, "%", "higher"),
    ],
)
def test_a_columns_name_gives_its_metric(label, cell, metric, value, unit, better):
    text = T4 + table(
        f"Batch size | {label} | Latency std (s) | Speed-up | Avg audio length (s)", f"2 | {cell} | 1 | 2 | 3"
    )
    run = parse_text(text).run
    assert [(one.metric, one.value, one.unit, one.better) for one in run.results] == [(metric, value, unit, better)]
    assert "variant" not in run.params


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("Batch size per GPU", "256@FP16, 128@FP32"),
        ("Batch size / GPU: mixed precision, FP32", "256,128"),
        ("Batch size / GPU (FP32 and FP16)", "128 and 256"),
        ("Batch size / GPU (FP32 : mixed precision)", "128 : 256"),
        ("Batch size - FP32 | Batch size - mixed precision", "128 | 256"),
    ],
)
def test_each_precision_has_its_own_batch_size(label, cell):
    runs = parse_text(T4 + table(f"{label} | Throughput - FP32 | Throughput - mixed precision", f"{cell} | 5 | 9")).runs
    assert [(run.params["precision"], run.params["batch_size"]) for run in runs] == [("fp32", "128"), ("amp", "256")]


def test_a_latency_with_no_unit_takes_it_from_the_prose_or_the_throughput_or_is_left_out():
    header = "Batch size | Throughput Avg | Latency Avg"
    assert values(parse_text(T4 + table(header, "8 | 2000 | 0.004")).run)["latency"] == 0.004
    assert values(parse_text(T4 + table(header, "8 | 2000 | 4.1")).run)["latency"] == 0.0041
    stated = parse_text(f"{T4}We give the latency in milliseconds here.\n\n" + table("Batch size | Latency", "8 | 4"))
    assert values(stated.run) == {"latency": 0.004}
    unknown = parse_text(T4 + table("Batch size | Latency", "8 | 4"))
    assert (unknown.runs, len(unknown.warnings)) == ([], 1)


def test_rows_and_tables_that_differ_never_pass_for_repeats():
    rows = table("Batch size | Decoder | Workers | Throughput", "1 | greedy | 4 | 50", "1 | beam | 4 | 20")
    plain = table("Batch size | Throughput", "1 | 30")
    runs = parse_text(T4 + rows + plain + plain + plain.replace("30", "35")).runs
    assert [(run.params.get("decoder"), "table" in run.params, run.results[0].value) for run in runs] == [
        ("greedy", False, 50),
        ("beam", False, 20),
        (None, False, 30),
        (None, True, 35),
    ]
    assert runs[0].env["workers"] == "4"


def test_a_caption_does_not_apply_to_a_column_that_is_the_baseline():
    text = f"{T4}**XLA Enabled**\n\n" + table("GPUs | Throughput - AMP | Throughput - AMP + XLA", "1 | 40 | 55")
    assert [run.params.get("variant") for run in parse_text(text).runs] == [None, "xla"]


def test_a_row_may_name_its_machine_model_and_precision():
    header = "DGX System | Nodes x GPUs | Model | Precision | Final Loss"
    runs = parse_text(
        T4 + table(header, "DGX2H | 4 x 16 | Wren | FP16 | 1.5", "DGXA100 | 2 x 8 | Wren | TF32 | 1.25")
    ).runs
    assert [(run.benchmark, run.hardware, run.params["nodes"], run.params["precision"]) for run in runs] == [
        ("wren", "V100 SXM3 32GB H", "4", "fp16"),
        ("wren", "A100 SXM4", "2", "tf32"),
    ]
    assert [run.params["devices"] for run in runs] == ["64", "16"]


@pytest.mark.parametrize(
    ("title", "printed", "total"), [("GPUs", 8, 128), ("GPUs", 128, 128), ("GPUs per node", 16, 256)]
)
def test_devices_are_those_of_all_the_nodes(title, printed, total):
    (run,) = parse_text(T4 + table(f"Nodes | {title} | Throughput - AMP", f"16 | {printed} | 4000")).runs
    assert run.params["devices"] == str(total)


def test_batch_sizes_may_run_across_the_top():
    runs = parse_text(T4 + table("Batch size | 1 | 8", "FP32 img/s | 90 | 410")).runs
    assert [(run.params["batch_size"], run.results[0].value, run.line) for run in runs] == [("1", 90, 5), ("8", 410, 5)]


def test_a_row_may_lack_its_closing_bar_unless_it_ends_the_file():
    text = T4 + table("Batch size | Throughput", "1 | 125").rstrip(" |\n")
    assert values(parse_text(f"{text}\n").run) == {"throughput": 125}
    assert parse_text(text).runs == []


def test_a_readme_is_read_for_its_tables_and_not_for_the_logs_it_quotes():
    readme = (SAMPLES / "nvidia-md-table/README.md").read_text()
    assert parse_text(f"{readme}\n```\nTraining throughput: 100.5 tok/s\n```\n").format == "nvidia-md-table"
    assert parse_text("# Notes\n\n" + table("Batch size | Latency (ms)", "1 | 2")).format is None


def test_sophon_demo_times_are_per_sample_unless_a_note_says_otherwise():
    runs = parse_file("sophon-demo-table/README.md").runs
    assert {run.benchmark for run in runs} == {"wren_v2"}
    assert [(run.hardware, run.params, values(run)) for run in runs[1:4]] == [
        ("BM1684X", {"precision": "int8", "batch_size": 4}, {"latency[per_sample]": 0.00125, "throughput": 800}),
        ("BM1684X", {"precision": "fp16", "batch_size": 4}, {"latency": 0.01, "throughput": 400}),
        (
            "BM1688",
            {"precision": "fp16", "batch_size": 1, "cores": 2},
            {"latency[per_sample]": 0.0125, "throughput": 80},
        ),
    ]
    assert by_metric(runs[1])["throughput"].derived


def test_a_demo_programs_stages_need_a_stated_unit():
    text = (SAMPLES / "sophon-demo-table/README.md").read_text()
    run = parse_text(text).runs[-1]
    assert run.params["program"] == "wren_bmcv.py"
    assert values(run) == {"decode_time[per_sample]": 0.00315, "inference_time[per_sample]": 0.00185}
    unstated = parse_text(text.rpartition(">")[0])
    assert (len(unstated.runs), len(unstated.warnings)) == (4, 1)


def test_sophon_demo_seconds_stages_and_a_chip_in_the_files_name():
    rows = "wren_bm1684x_fp16.bmodel | short | 0.25", "^ | long | 0.5"
    runs = parse_text(table("BModel | Stage | calculate time(s)", *rows)).runs
    assert [(run.benchmark, run.hardware, run.params["stage"], run.results[0].value) for run in runs] == [
        ("wren", "BM1684X", "short", 0.25),
        ("wren", "BM1684X", "long", 0.5),
    ]


@pytest.mark.parametrize(
    ("cell", "seconds"), [("01:02:03", 3723), ("26:00:00", 93600), ("2h 30min", 9000), ("3m05", 185)]
)
def test_a_time_to_train_may_be_written_as_on_a_clock(cell, seconds):
    run = parse_text(T4 + table("Batch size / GPU | Time to train - FP32", f"8 | {cell}")).run
    assert values(run) == {"time_to_train": seconds}


def test_a_page_about_two_models_names_one_above_each_table():
    rates = table("Batch size / GPU | Throughput - FP32", "8 | 410")
    text = "# Heron 2 And Wren For PyTorch\n" + T4 + f"Results for Heron 2:\n\n{rates}Results for Wren:\n\n{rates}"
    assert [run.benchmark for run in parse_text(text).runs] == ["heron-2", "wren"]


def test_a_sophon_card_is_kept_apart_from_a_box_with_the_same_chip():
    rows = (f"{platform} | wren.py | wren_fp16_1b.bmodel | 4.5" for platform in ("SE7-32", "SRM1-20"))
    runs = parse_text(table("Platform | Program | Model | inference_time(ms)", *rows)).runs
    assert [(run.hardware, run.params["program"], run.params.get("host")) for run in runs] == [
        ("BM1684X", "wren.py", None),
        ("BM1684X", "wren.py", "pcie"),
    ]


@pytest.mark.parametrize(
    ("prose", "label", "cell", "rate"),
    [
        ("", "Throughput (tok/s)", "1 204 500", 1204500),
        ("", "Throughput [mol/ms]", "3.25", 3250),
        ("", "Throughput (M samples/s)", "3.25", 3250000),
        ("Throughput is given in millions of samples per second.", "Throughput", "4.5", 4500000),
        ("Throughput is given in millions of samples per second.", "Throughput", "4,500,000", 4500000),
        ("Throughput is given in millions of samples per second.", "Throughput (img/s)", "4.5", 4.5),
        ("The goal is two million samples per second.", "Throughput", "4.5", 4.5),
    ],
)
def test_a_rate_is_scaled_as_its_header_or_the_prose_says(prose, label, cell, rate):
    run = parse_text(f"{T4}{prose}\n\n" + table(f"Batch size | {label}", f"8 | {cell}"), "README.md").run
    assert values(run) == {"throughput": rate}
    assert run.params == {"mode": "infer", "batch_size": "8"}


def test_precision_beside_recall_is_a_score():
    text = T4 + table("Batch size | F1 | Precision | Recall", "8 | 81.5 | 80.25 | 82.75")
    run = parse_text(text, "README.md").run
    assert values(run) == {"f1": 81.5, "precision": 80.25, "recall": 82.75}
    assert {found.better for found in run.results} == {"higher"}


def test_tf_in_a_cell_is_short_for_tf32():
    text = T4 + table("Batch size | Throughput - TF32 | Throughput - mixed precision", "48 (TF) / 96 (AMP) | 310 | 720")
    assert [run.params["batch_size"] for run in parse_text(text, "README.md").runs] == ["48", "96"]


def test_an_absolute_error_is_a_figure_and_no_setting():
    (found,) = parse_text(T4 + table("Batch size / GPU | Absolute error - TF32", "8 | 0.051"), "README.md").run.results
    assert (found.metric, found.value, found.better) == ("mae", 0.051, "lower")


def test_a_demo_program_that_runs_two_models_is_named_for_both():
    rows = "wren_fp16.bmodel | 2.5", "wren_fp16.bmodel + rook_fp16.bmodel | 7.5"
    runs = parse_text(table("BModel | inference_time(ms)", *rows)).runs
    assert [run.benchmark for run in runs] == ["wren", "wren+rook"]


@pytest.mark.parametrize(
    ("label", "cell", "expected"),
    [
        ("AP@IoU=0.5:0.95", "0.412", ("map", 0.412, "", "higher")),
        ("AP@IoU=0.5", "0.612", ("map[iou_50]", 0.612, "", "higher")),
        ("ACC(%)", "71.25", ("accuracy", 71.25, "%", "higher")),
        ("aAcc", "91.5", ("aacc", 91.5, "", "higher")),
        ("total(s)", "1.5", ("total_time[per_sample]", 1.5, "s", "lower")),
        ("MOTA", "0.61", ("mota", 0.61, "", "higher")),
        ("WER", "3.5%", ("wer", 3.5, "%", "lower")),
        ("平均 RTF", "0.25", ("rtf", 0.25, "", "lower")),
        ("帧率", "48", ("throughput", 48, "samples/s", "higher")),
        ("平均推理时间(ms)", "~12", ("inference_time[per_sample]", 0.012, "s", "lower")),
        ("模型加载耗时", "20.5 s", ("load_time", 20.5, "s", "lower")),
        ("显存占用", "900MB", ("memory", 9e8, "B", "lower")),
        ("bpp", "0.04", ("bpp", 0.04, "", None)),
        ("Text Encoding Time(ms)", "4.5", ("text_encoding_time[per_sample]", 0.0045, "s", "lower")),
    ],
)
def test_a_demo_programs_scores_and_freely_named_stages(label, cell, expected):
    row = f"SE7-32 | wren.py | wren_int8_4b.bmodel | {cell}"
    run = parse_text(table(f"测试平台 | 测试程序 | 测试模型 | {label}", row)).run
    assert (run.benchmark, run.hardware, run.params["batch_size"]) == ("wren", "BM1684X", 4)
    assert [(one.metric, one.value, one.unit, one.better) for one in run.results] == [expected]


def test_a_demo_language_model_needs_no_model_file():
    header = "测试平台 | 测试模型 | 量化方式 | 模型长度 | first token latency(s) | token per second(tokens/s)"
    run = parse_text(table(header, "SE9-16 (2core) | wren-3b | INT4 | 1024 | 0.75 s | 14 token/s")).run
    assert (run.benchmark, run.hardware, values(run)) == ("wren-3b", "BM1688", {"ttft": 0.75, "throughput": 14})
    assert run.params == {"cores": 2, "precision": "int4", "seq_len": "1024"}


def test_demo_rows_that_differ_only_in_their_second_models_precision_stay_apart():
    rows = (f"SE7-32 | wren_fp16_1b_k20.bmodel | rook_{precision}_1b.bmodel | 2.5" for precision in ("fp16", "fp32"))
    runs = parse_text(table("Platform | First model | Second model | match_time(ms)", *rows)).runs
    assert [(run.benchmark, run.params) for run in runs] == [
        ("wren_k20+rook", {"precision": "fp16", "batch_size": 1}),
        ("wren_k20+rook", {"precision": "fp16+fp32", "batch_size": 1}),
    ]


@pytest.mark.parametrize(("chips", "hardware"), [(["BM1688"], "BM1688"), (["BM1688", "BM1684"], None)])
def test_a_demo_page_about_one_chip_lends_it_to_its_tables(chips, hardware):
    commands = "".join(f"bmrt_test --bmodel models/{chip}/wren_fp16.bmodel\n" for chip in chips)
    assert (
        parse_text(commands + table("BModel | calculate time(ms)", "wren_fp16.bmodel | 2.5")).run.hardware == hardware
    )


def test_a_log_pasted_beside_a_demo_table_is_read_too():
    scores = table("Platform | Model | ACC", "SE7-32 | wren_fp16.bmodel | 0.75")
    runs = parse_text(scores + "[BMRT][bmrt_test:9] INFO:calculate  time(s): 0.002500\n").runs
    assert [values(run) for run in runs] == [{"accuracy": 0.75}, {"latency": 0.0025}]


def test_a_comment_after_a_row_is_no_cell():
    rows = table("Batch Size | Latency Avg", "2 | 7.5 ms").rstrip() + " <!-- std: 0.25 -->"
    run = parse_text("#### Inference performance: NVIDIA A10G\n\n" + rows).run
    assert (run.hardware, run.params, values(run)) == (
        "A10G",
        {"mode": "infer", "batch_size": "2"},
        {"latency": 0.0075},
    )


def test_a_column_of_two_scores_gives_both():
    run = parse_text(T4 + table("Batch size | EM / F1 - FP32 | Throughput - FP32", "8 | 80.5 / 88.25 | 40")).run
    assert values(run) == {"exact_match": 80.5, "f1": 88.25, "throughput": 40}


def test_latencies_share_the_one_precision_that_the_throughput_names():
    run = parse_text(T4 + table("Batch size | Throughput - mixed precision | Latency (ms)", "8 | 400 | 20")).run
    assert (run.params["precision"], values(run)) == ("amp", {"throughput": 400, "latency": 0.02})


def test_settings_that_define_the_work_are_params_even_in_one_row():
    header = "DGX System | Dataset | Dimension | XLA | Duration (s) | Batch size / GPU | Throughput"
    text = "## Evaluation performance\n\n" + table(header, "6 x DGX A100 | roads | 3 | NO | 7 | 2 | 50")
    stated = {"dataset": "roads", "dimension": "3", "xla": "NO", "seconds": "7", "batch_size": "2", "nodes": "6"}
    assert parse_text(text).run.params == {"mode": "infer", **stated}


@pytest.mark.parametrize("platform", ["SE13-64", "BM1684X2 SoC", "CV84X6"])
def test_the_cv84x6_goes_by_three_names(platform):
    run = parse_text(table("Platform | Model | calculate time(ms)", f"{platform} | wren_fp16_1b.bmodel | 2.5")).run
    assert run.hardware == "CV84X6"


def test_only_the_names_before_a_demos_figures_are_params():
    header = "测试平台 | 测试程序 | 测试模型 | 音频时长(s) | RTF | cpu利用率"
    run = parse_text(table(header, "SE9-16 | wren.py | wren(int4) + rook(bf16) | 4.5 | 0.5 | 10%~20%")).run
    assert (run.benchmark, values(run)) == ("wren+rook", {"rtf": 0.5})
    assert run.params == {"precision": "int4+bf16", "program": "wren.py", "variant": "4.5"}


def test_demo_tables_that_only_their_prose_tells_apart_are_no_repeats():
    tables = (table("测试平台 | first token latency(s)", f"SE7-32 | {seconds}") for seconds in (0.5, 0.75))
    assert [run.params for run in parse_text("".join(tables)).runs] == [{}, {"table": 5}]


def test_a_stages_time_is_for_its_whole_batch_unless_a_note_says_that_it_was_divided():
    text = table("Model | stage | calculate time(ms)", "BM1688/wren_fp16.bmodel | 0 | 5", "^ | 1 | 20")
    assert values(parse_text(text).runs[1]) == {"latency": 0.02}
    assert values(parse_text(f"{text}Times are per image.\n").runs[1]) == {
        "latency[per_sample]": 0.02,
        "throughput": 50,
    }


def test_a_rate_is_of_the_things_that_were_processed():
    text = f"{T4}We count queries processed per second.\n\n" + table("Batch size | Throughput", "8 | 40")
    assert parse_text(text).run.results[0].unit == base_unit("queries/s")[0]
