import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

TRANSFORMER, PIPE, FSDP = (
    (SAMPLES / f"fairscale-lm/{name}.log").read_text() for name in ("transformer", "pipe", "fsdp")
)
OSS = (SAMPLES / "fairscale-oss/oss.log").read_text()
TRACEBACK = 'Traceback (most recent call last):\n  File "pipe.py", line 9, in verify\n'


def memory(run):
    return {metric[12:-1]: value for metric, value in values(run).items() if metric.startswith("memory_peak[")}


def before(text, marker):
    return text[: text.index(marker)]


def test_transformer_gives_words_per_second_and_bytes_for_each_device():
    run = parse_text(TRANSFORMER).run
    found = by_metric(run)
    assert (run.status, run.backend) == ("ok", "fairscale")
    assert (found["throughput"].value, found["throughput"].unit, found["throughput"].line) == (31000.25, "words/s", 10)
    assert memory(run) == {"cuda:0": 3500000256, "cuda:1": 5120000, "cuda:2": 9216000, "cuda:3": 1800000512}
    assert (found["memory_peak[cuda:1]"].unit, found["memory_peak[cuda:1]"].exact) == ("B", True)
    assert {name: value for name, value in values(run).items() if "[" not in name} == {
        "throughput": 31000.25,
        "latency": pytest.approx(0.5963),
        "loss": 7.02,
        "perplexity": 1118.79,
        "epoch_time": 81.37,
        "valid_loss": 6.55,
        "test_loss": 6.48,
        "runtime": 81.9,
    }


def test_pipe_keeps_its_batches_under_the_headline():
    run = parse_text(PIPE).run
    found = by_metric(run)["throughput"]
    assert (found.value, list(found.samples), found.warmup) == (824.75, [410.52, 822.1, 830.3], 1)
    assert run.params == {"mode": "train", "batch_size": 8}
    assert run.env["chunks"] == "2"
    assert "host" not in run.env


@pytest.mark.parametrize("text", [PIPE, PIPE.replace("INFO:root:Throughput(wps) is 824.75.\n", "")])
def test_four_lines_labelled_cuda_0_are_four_devices(text):
    expected = {"cuda:0": 2048000000, "cuda:1": 1024000000, "cuda:2": 1024000000, "cuda:3": 2150400000}
    assert memory(parse_text(text).run) == expected


def test_pipe_without_debug_is_one_throughput():
    run = parse_text(PIPE.splitlines()[0] + "\nINFO:root:Throughput(wps) is 700.10.").run
    assert (run.status, values(run)) == ("ok", {"throughput": 700.1})


def test_fsdp_prints_gibibytes_as_gb_and_its_ranks_checks_are_not_devices():
    checks = "".join(f"DEBUG:root:Peak allocated bytes on cuda:0: {size}\n" for size in (0, 4563402752, 0, 4831838208))
    for text in (FSDP, FSDP + checks, FSDP + checks * 2):
        run = parse_text(text).run
        assert memory(run) == {"cuda:0": 4.25 * 2**30, "cuda:1": 4.5 * 2**30}
        assert run.params == {"mode": "train", "precision": "fp16", "strategy": "fsdp"}


def test_a_headline_that_overtook_buffered_output_is_the_same_run():
    header, rest = FSDP.split("\n", 1)
    assert values(parse_text(f"{header}\nINFO:root:Throughput(wps) is 521.40.\n{rest}").run)["throughput"] == 521.4


def test_moe_reports_each_rank():
    lines = ["rank 1, wps: 990.125", "Peak allocated bytes on cuda:1: 2048", "rank 0, wps: 1001.5"]
    text = "".join(f"[DEBUG/SpawnProcess-1] {line}\n" for line in [*lines, "Peak allocated bytes on cuda:0: 1024"])
    assert values(parse_text(text).run) == {
        "throughput": 1001.5,
        "throughput[rank:1]": 990.125,
        "memory_peak[cuda:0]": 1024,
        "memory_peak[cuda:1]": 2048,
    }


def test_pytorchs_copy_lists_its_devices_on_one_line():
    batches = "".join(f"| batch {n} | wps {wps} | loss 9.00 | ppl 8103.08\n" for n, wps in ((1, "2.00"), (2, "5.00")))
    header = "Running benchmark with args: Namespace(batch_size=4, chunks=2)\n"
    run = parse_text(f"{header}{batches}Peak memory usage for GPUs: cuda:0: 1.50GiB, cuda:1: 512.00MiB, \n").run
    assert (run.status, values(run)["throughput"]) == ("ok", 5)
    assert memory(run) == {"cuda:0": 1.5 * 2**30, "cuda:1": 2**29}


@pytest.mark.parametrize(
    ("text", "metric", "value", "check"),
    [
        (before(TRANSFORMER, "Peak") + TRACEBACK + "AssertionError\n", "throughput", 31000.25, ""),
        (
            f"{TRACEBACK}RuntimeError: Throughput(wps):512.30 is below the golden threshold of an average value "
            "of 800.00 and standard dev of 6.00.\n",
            "throughput",
            512.3,
            " on throughput",
        ),
        (
            f"Throughput(wps) is 700.00.\n{TRACEBACK}RuntimeError: Peak memory usage for cuda device 2 is 4096 "
            "whichis less than golden reference value of 1024\n",
            "memory_peak[cuda:2]",
            4096,
            " on memory",
        ),
        (
            f"{before(OSS, 'INFO:root:[Regression')}{TRACEBACK}AssertionError: Speed regression detected\n",
            "throughput",
            812.7,
            " on throughput",
        ),
    ],
)
def test_a_run_that_fails_its_golden_check_is_failed_and_keeps_its_figures(text, metric, value, check):
    run = parse_text(text).runs[-1]
    assert (run.failure, values(run)[metric]) == (f"failed its golden check{check}", value)
    assert not {800, 6, 1024} & set(values(run).values())


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        ("", "cut off"),
        ("Throughput(wps) is 82", "cut off"),
        (f"{TRACEBACK}AssertionError\n", "crashed: AssertionError"),
        (f"{TRACEBACK}RuntimeError: CUDA out of memory.\n", "out of memory"),
    ],
)
def test_an_unfinished_run_keeps_its_batches(ending, failure):
    run = parse_text(before(PIPE, "DEBUG:root:| end of") + ending).run
    assert (run.failure, values(run)["throughput"]) == (failure, pytest.approx(826.2))


def test_a_byte_count_that_lost_digits_is_left_out():
    whole = before(TRANSFORMER, "\nNo regression")
    assert memory(parse_text(whole).run)["cuda:3"] == 1800000512
    cut = parse_text(whole[:-2]).run
    assert "cuda:3" not in memory(cut)


def test_a_dry_run_ends_at_its_last_batch():
    dry = before(PIPE, "DEBUG:root:| end of").replace("dry_run=False", "dry_run=True").replace("| start of epoch 1", "")
    assert parse_text(dry).run.status == "ok"
    assert parse_text(before(dry, "DEBUG:root:| batch     3")).run.failure == "cut off"


@pytest.mark.parametrize("text", [TRANSFORMER, PIPE, FSDP, "| time: 9.00s | words: 900 | wps: 100.00\n"])
def test_appended_runs_are_read_apart(text):
    assert [values(run) for run in parse_text(text * 3).runs] == [values(parse_text(text).run)] * 3


def test_offloads_sequential_model():
    run = parse_file("fairscale-offload/seq.log").run
    assert values(run) == {"throughput": pytest.approx(44.3), "loss": 1.58, "memory_peak[cuda:0]": 1.5 * 2**30}
    assert (by_metric(run)["throughput"].unit, run.params["precision"]) == ("samples/s", "amp")


def test_oss_gives_a_run_for_each_optimizer():
    vanilla, sharded = parse_text(OSS).runs
    params = {"mode": "train", "batch_size": 128, "devices": 2, "precision": "amp"}
    assert (vanilla.benchmark, vanilla.params) == ("resnet34", params | {"optimizer": "vanilla"})
    assert values(vanilla) == {
        "throughput": 866.4,
        "throughput[rank:1]": 864.9,
        "throughput[wall_clock]": 791.05,
        "throughput[wall_clock,rank:1]": 790.15,
        "memory_peak[cuda:0]": 1210.5 * 2**20,
        "memory_peak[cuda:1]": 1208 * 2**20,
        "loss": 0.081,
    }
    assert list(by_metric(vanilla)["throughput"].samples) == [801.2, 866.4]
    assert (sharded.params["optimizer"], sharded.status) == ("oss_sharded_ddp", "ok")


def test_oss_on_cpu_says_so():
    assert {run.hardware for run in parse_text(OSS.replace("cpu=False", "cpu=True")).runs} == {"CPU"}


def test_a_cut_oss_log_fails_only_its_last_section():
    runs = parse_text(before(OSS, "INFO:root:[0] : Peak memory 880")).runs
    assert [run.failure for run in runs] == [None, "cut off"]


def test_the_first_version_of_oss():
    run = parse_text(
        "Benchmark OSS\n[0] : Epoch 0 - processed 20.50 img per sec\n[1] : Epoch 0 - processed 99.00 img per sec\n"
        "Training done. 19.75 img per sec overall\n[1] Peak memory: 64.0MiB\n"
    ).run
    assert (run.status, run.params["optimizer"]) == ("ok", "oss")
    assert values(run) == {"throughput": 20.5, "throughput[wall_clock]": 19.75, "memory_peak[cuda:1]": 2**26}


def test_the_scripts_own_source_is_not_claimed():
    source = 'print("Throughput(wps) is {:.2f}.".format(wps))\nprint("Peak allocated bytes on cuda:0: {:1d}")\n'
    assert parse_text(source).format is None
