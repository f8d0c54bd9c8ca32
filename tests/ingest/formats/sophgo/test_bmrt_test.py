import pytest
from parsing import SAMPLES, by_metric, parse_text, values

from perfdb.records import Origin

LOG = (SAMPLES / "bmrt-test/lanenet.log").read_text(encoding="utf-8")


def log(*texts):
    return "".join(f"[BMRT][bmrt_test:90] {text if text.startswith('FATAL') else 'INFO:' + text}\n" for text in texts)


def running(net="net", loop=0):
    return f"==> running network #0, name: {net}, loop: {loop}"


def timed(net="net", stage=0, ending="(npu 900 us, cpu 100 us)", seconds="0.001004"):
    return f"net[{net}] stage[{stage}], launch total time is 1000 us {ending}", f"calculate  time(s): {seconds}"


def described(stage, shape):
    return f" ---- stage {stage} ----", f"   Input 0) 'x' shape=[ {shape} ] dtype=INT8"


def test_loops_are_the_samples_of_one_run():
    run = parse_text(LOG).run
    assert (run.status, run.benchmark, run.hardware, run.line) == ("ok", "lanenet", "BM1684X", 7)
    assert run.params == {"precision": "int8", "batch_size": 4, "input_shape": "3x256x512"}
    assert run.origins == {"precision": Origin.INFERRED, "hardware": Origin.INFERRED}
    assert run.env["model_file"] == "models/BM1684X/lanenet_int8_4b.bmodel"
    latency, throughput = run.results[:2]
    assert (list(latency.samples), list(latency.sample_lines)) == ([0.0021, 0.00206], [11, 18])
    assert latency.value == pytest.approx(0.00208)
    assert (throughput.value, throughput.derived) == (pytest.approx(4 / 0.00208), True)
    assert list(by_metric(run)["latency[host]"].samples) == [0.000104, 0.000068]


@pytest.mark.parametrize(
    "ending",
    [
        "(npu 900 us, cpu 100 us)",
        "(npu 900 us, normal 100 us)",
        "(npu 900 normal 100 us)",
        "(npu 900 us, cpu 100 us), (launch func time 40 us, sync 960 us)",
    ],
)
def test_each_ending_of_the_launch_line(ending):
    assert values(parse_text(log(*timed(ending=ending))).run) == {
        "latency": 0.001004,
        "latency[launch]": 0.001,
        "latency[npu]": 0.0009,
        "latency[host]": 0.0001,
    }


def test_a_folded_launch_line_is_read_whole():
    assert values(parse_text(log(*timed()).replace("time is ", "time is\n    ")).run)["latency[npu]"] == 0.0009


def test_two_busy_cores_give_a_throughput_only_when_a_name_says_how_they_were_used():
    text = log(
        "NetName: net, Index=0", *described(0, "1 8"), *timed(ending="(npu 900 us [900 us, 700 us], cpu 100 us)")
    )
    run = parse_text(text).run
    assert (run.params["cores"], values(run)["latency[npu:1]"]) == (2, 0.0007)
    assert "throughput" not in values(run)
    assert values(parse_text(text, "run.1_INT8-parallel.log").run)["throughput"] == pytest.approx(2 / 0.001004)


def test_a_total_of_many_calls_gives_way_to_the_launch_time():
    run = parse_text(log(*timed(seconds="0.500700"))).run
    assert (values(run)["latency"], by_metric(run)["latency"].label) == (0.001, "launch total time")
    assert 0.5007 not in values(run).values()


def test_each_network_and_stage_is_its_own_run():
    shapes = ["NetName: a, Index=0", *described(0, "1 8"), *described(1, "4 8"), "NetName: b, Index=1"]
    loops = [
        text
        for loop in (0, 1)
        for text in (running("a", loop), *timed("a"), *timed("a", 1), running("b", loop), *timed("b"))
    ]
    runs = parse_text(log(*shapes, *loops)).runs
    found = [(run.benchmark, run.params.get("batch_size"), len(run.results[0].samples)) for run in runs]
    assert found == [("a", 1, 2), ("a", 4, 2), ("b", None, 2)]


def test_stages_of_unknown_shape_stay_apart():
    assert [run.params for run in parse_text(log(*timed(), *timed(stage=1))).runs] == [{}, {"stage": 1}]


@pytest.mark.parametrize("text", [LOG, log(running(), *timed()), log(*timed()), log(timed()[1])])
def test_a_second_execution_is_a_second_run(text):
    first, second = parse_text(text + text).runs
    assert first == parse_text(text).run
    assert (second.status, values(second)) == ("ok", values(first))


@pytest.mark.parametrize(
    ("path", "chip", "params"),
    [
        ("out/net_1684x_f16.bmodel", "BM1684X", {"precision": "fp16"}),
        ("BM1688/net_int8_4b_2core.bmodel", "BM1688", {"precision": "int8", "batch_size": 4, "cores": 2}),
        ("net_bm1684_int8_asym/compilation.bmodel", "BM1684", {"precision": "int8", "asym": True}),
        ("net/8b.compilation/compilation.bmodel", None, {"precision": "int8", "batch_size": 8}),
        ("net/2b.fp16.compilation/compilation.bmodel", None, {"precision": "fp16", "batch_size": 2}),
        ("int8_trials/chat-7b.bmodel", None, {}),
        ("chat-7b_int4.bmodel", None, {"precision": "int4"}),
    ],
)
def test_the_model_files_path_hints_at_the_build(path, chip, params):
    loaded = parse_text(log(f"Loading bmodel from [{path}]. Thanks", *timed())).run
    typed = parse_text(f"$ bmrt_test --bmodel {path}\n{log(*timed())}").run
    assert (loaded.hardware, loaded.params) == (typed.hardware, typed.params) == (chip, params)
    assert all(loaded.origins[name] == Origin.INFERRED for name in params)


def test_the_harnesss_log_name_gives_precision_and_cores():
    run = parse_text(log(*timed()), "run.2_BF16.log").run
    assert (run.params, run.origins["precision"]) == ({"precision": "bf16", "cores": 2}, Origin.PATH)


def test_a_printed_chip_id_is_no_inference():
    run = parse_text(log("device_index=0, chip_id=5766", *timed())).run
    assert (run.hardware, run.origins) == ("BM1684X", {})


def test_a_log_cut_anywhere_before_its_last_calculate_time_is_failed():
    end = LOG.index("0.002060") + len("0.002060")
    for length in range(LOG.index("\n") + 1, end):
        run = parse_text(LOG[:length]).run
        assert run.failure == "cut off"
        if latency := by_metric(run).get("latency"):
            assert latency.value == 0.0021
    assert parse_text(LOG[:end]).run.status == "ok"


@pytest.mark.parametrize(
    "ending", ["[BM", "[BMRT][bmrt_test:91] INFO:get out", "[BMRT][x:9] INFO:get output time(s): 0.00"]
)
def test_a_log_that_stops_inside_a_later_time_keeps_its_calculate_time(ending):
    run = parse_text(log(*timed()) + ending).run
    assert values(run)["latency"] == 0.001004
    assert "get_output_time" not in values(run)


def test_a_failed_comparison_fails_only_its_own_network():
    failure = "FATAL:+++ The network[b] stage[0] cmp failed +++"
    good, bad = parse_text(log(running("a"), *timed("a"), running("b"), timed("b")[0], failure)).runs
    assert good.status == "ok"
    assert (bad.failure, bad.failure_line) == ("its output differs from the reference", 6)
    assert values(bad)["latency[launch]"] == 0.001


def test_running_out_of_memory_while_loading_is_a_failed_run():
    failed, after = parse_text(log("Loop num: 1", "FATAL:device mem alloc failed: size=8192") + LOG).runs
    assert (failed.failure, failed.failure_line, values(failed)) == ("out of memory", 2, {})
    assert after.status == "ok"


def test_a_crash_is_the_reason_for_a_run_that_never_ended():
    run = parse_text(log(running()) + "Segmentation fault\n").run
    assert (run.benchmark, run.failure) == ("net", "crashed: Segmentation fault")


def test_a_program_that_only_loads_a_model_is_not_claimed():
    assert parse_text("[BMRT][load_bmodel:77] INFO:Loading bmodel from [a.bmodel]\nready\n").format != "bmrt-test"


def test_an_excerpt_that_names_no_network_is_named_for_its_model_file():
    command = "bmrt_test --bmodel models/BM1688/wren_v2_int8_4b.bmodel\n"
    assert parse_text(command + "[BMRT][bmrt_test:9] INFO:calculate  time(s): 0.002500\n").run.benchmark == "wren_v2"
