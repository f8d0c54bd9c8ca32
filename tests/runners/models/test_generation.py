import time

import pytest
import torch
import transformers
from pytest import approx

from perfdb.errors import UsageError
from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.torch import generation


@pytest.fixture
def talker():
    """Left to its own settings, it would search with beams and stop at its first token."""
    config = transformers.GPT2Config(vocab_size=8, n_positions=32, n_embd=8, n_layer=1, n_head=2)
    config.bos_token_id = config.eos_token_id = 0
    model = transformers.GPT2LMHeadModel(config)
    model.generation_config = transformers.GenerationConfig(eos_token_id=list(range(8)), num_beams=2, max_length=3)
    model.save_pretrained("talker")
    return "hf:./talker"


@pytest.fixture
def calls(monkeypatch):
    """The shape and type of what each call of the model embeds. By the timers' clock, a token in takes a second."""
    seen = []

    def note(module, inputs):
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings == 8:
            seen.append((*inputs[0].shape, module.weight.dtype))

    def clock():
        return sum(length for _, length, _ in seen) + time.perf_counter() / 1e6

    monkeypatch.setattr(generation, "perf_counter", clock)
    monkeypatch.setattr("perfdb.runners.models.timing.perf_counter_ns", lambda: clock() * 1e9)
    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        yield seen


def test_the_first_token_costs_the_prompt_and_each_further_one_a_single_step(measured, talker, calls):
    rows = measured("torch", talker, mode="generate", input_len=7, output_len=5, batch_size=3, precision="bf16")
    assert calls == [(3, 7, torch.bfloat16), *[(3, 1, torch.bfloat16)] * 4] * 4
    figures = {metric: rows[metric]["value"] for metric in ("ttft", "tpot", "latency", "throughput")}
    assert figures == approx({"ttft": 7, "tpot": 1, "latency": 11, "throughput": 3 * 5 / 11}, rel=1e-4)
    params = {"batch_size": 3, "input_len": 7, "mode": "generate", "output_len": 5, "precision": "bf16", "threads": 1}
    assert (rows["throughput"]["unit"], rows["ttft"]["params"], rows["tpot"]["warmup"]) == ("tokens/s", params, 1)


def test_one_token_has_no_time_for_further_ones(measured, talker):
    rows = measured("torch", talker, mode="generate", input_len=4, output_len=1, precision="int8")
    assert ("ttft" in rows, "tpot" in rows) == (True, False)


def test_an_encoder_and_decoder_generate_too(measured):
    config = transformers.T5Config(vocab_size=8, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    config.decoder_start_token_id = 0
    transformers.T5ForConditionalGeneration(config).save_pretrained("translator")
    rows = measured("torch", "hf:./translator", mode="generate", input_len=6, output_len=4)
    assert rows["throughput"]["value"] == approx(4 / rows["latency"]["value"])


def test_what_the_model_cannot_generate_is_explained(measured, talker):
    with pytest.raises(ModelError, match="at most 32 tokens, not 33"):
        measured("torch", talker, mode="generate", input_len=30, output_len=3)
    transformers.GPT2Model.from_pretrained("talker").save_pretrained("headless")
    with pytest.raises(ModelError, match="GPT2Model, which does not generate"):
        measured("torch", "hf:./headless", mode="generate", input_len=3, output_len=3)


def test_lengths_are_swept_and_have_defaults(db):
    launches = db.model_launches("torch", "hf:gpt2", mode="generate", input_len="8,16")
    assert [(one.params["input_len"], one.params["output_len"]) for one in launches] == [(8, 128), (16, 128)]


@pytest.mark.parametrize(
    ("backend", "model", "options", "words"),
    [
        ("torch", "bert-tiny", {}, "needs a transformers model"),
        ("onnx", "hf:gpt2", {}, "For --mode generate, use"),
        ("torch", "hf:gpt2", {"seq_len": 8}, "in place of --seq-len"),
        ("torch", "hf:gpt2", {"output_len": 0}, "at least 1"),
        ("torch", "hf:gpt2", {"compile": "inductor"}, "does not work with --compile"),
        ("torch", "hf:gpt2", {"mode": "infer", "output_len": 8}, "for --mode generate alone"),
    ],
)
def test_options_that_do_not_fit_are_refused_before_a_run(db, backend, model, options, words):
    with pytest.raises(UsageError, match=words):
        db.model_launches(backend, model, **{"mode": "generate", **options})
