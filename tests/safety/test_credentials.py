"""Credentials are masked, and nothing else is. All of these are made up."""

import json
import random

import pytest
import yaml

from perfdb.safety.credentials import masked, masked_bytes, masked_value

BODY = "Zq7xWv3Kp9" * 4
SECRETS = [
    ("export HF_TOKEN={}", "hf_" + BODY[:34]),
    ("\x1b[32m{}\x1b[0m", "hf_" + BODY[:34]),
    ("git clone https://{}@example.invalid/x", "ghp_" + BODY[:36]),
    ("using {} for s3", "AKIA" + BODY[:16].upper()),
    ("docker login registry.invalid -u me -p {} && ls", "hunter2"),
    ("wandb login --relogin {}", "0a1b" * 10),
    ("vllm serve --api-key {} --port 8000", "opensesame"),
    ('["serve", "--hf-token", "{}"]', "opensesame"),
    ("Namespace(max_token=2048, hub_token='{}', seed=1)", "abc def"),
    ('{{"cmd": "run --password=\\"{}\\"", "latency": 3}}', "a b"),
    ('{{"key": "password={}"}}', "hunter2"),
    ("postgresql://me:{}@db.invalid/perf", "p@ss:w0rd"),
    ("https://blob.invalid/m.bin?se=2026&sig={}&sp=r", BODY),
    ("curl -H 'Authorization: Bearer {}'", "abc"),
    ("curl -s -u me:{} example.invalid", "hunter2"),
    ("AWS_SECRET_ACCESS_KEY = {}", "a/b+" + BODY),
    ("PGPASSWORD={} psql", "123456"),
    ("µ token={}", BODY),
    ("MY_SERVICE_KEY={}", BODY),
    ("HF_TOKEN_READ={}", BODY),
]
HARMLESS = [
    "hf_BlenderbotSmallForConditionalGeneration",
    *("tokens: 512", "max_token=2048", "MAX_TOKEN=2k", "tokenizer='Qwen2-7B-Instruct'", "--token 512"),
    *("Time to first token: 12.3456789012345ms", "ms per token = 1.2e-05", '"eos_token": "<|endoftext|>"'),
    *("EOS token = 2 '</s>'", "PAD_TOKEN=pad", "hub_token=<HUB_TOKEN>", "use_auth_token=True", "api_key=None"),
    *("HF_TOKEN=$HF_TOKEN", "--use-auth-token --fp16", "hash_password: 12ms", '{"secret": 12345, "ms": 1}'),
    *('{"prompt":"Password:","ms":1}', "sort_key=latency_p99", "CACHE_KEY=linux-py311", "forward_pass: slow"),
    *("http://localhost:8000/v1", "task-" + BODY, "GOOGLE_APPLICATION_CREDENTIALS=/etc/key.json", "the secret is out"),
]


@pytest.mark.parametrize(("line", "secret"), SECRETS)
def test_only_the_credential_is_masked(line, secret):
    assert masked(line.format(secret)) == line.format("*" * len(secret))


@pytest.mark.parametrize("line", HARMLESS)
def test_what_a_format_reads_is_left_alone(line):
    assert masked(line) == line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_file_is_masked_as_its_lines_are_and_only_once(encoding):
    lines = [*(line.format(secret) for line, secret in SECRETS), *HARMLESS]
    random.Random(1).shuffle(lines)
    once = masked_bytes("\r\n".join(lines).encode(encoding))
    assert once.decode(encoding) == "\r\n".join(map(masked, lines))
    assert masked_bytes(once) == once


def test_masked_yaml_and_json_still_load():
    text = f"password: hunter2\nargs:\n  - hf_{BODY}\n  - [hf_{BODY}]\nms: 3\n"
    loaded = yaml.safe_load(masked(text))
    assert (masked_value("password", loaded["password"]), loaded["ms"]) == ("*******", 3)
    assert json.loads(masked(json.dumps({"password": 'a"b\\', "ms": 3}))) == {"password": "******", "ms": 3}


@pytest.mark.parametrize("newline", ["\n", "\\n"])
def test_a_private_key_is_masked_line_by_line(newline):
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    key = newline.join((begin, BODY, "Zq==", end, "ms: 3"))
    assert masked(key) == newline.join((begin, "*" * 40, "****", end, "ms: 3"))


def test_a_run_keeps_no_credential(cli, db, write):
    token = "hf_" + BODY[:34]
    row = {"benchmark": "net", "metric": "latency", "value": 1, "unit": "s", "params": {"api_key": "opensesame"}}
    row |= {"env": {"DB_PASSWORD": "hunter2", "command": f"run {token}"}, "status": "failed", "failure": f"bad {token}"}
    write("rows.jsonl", [row])
    outcome = cli("ingest", "rows.jsonl")
    shown = outcome.out + outcome.err + json.dumps(list(db.export()))
    assert "run ***" in shown
    assert [secret for secret in (token[:12], "opensesame", "hunter2") if secret in shown] == []
