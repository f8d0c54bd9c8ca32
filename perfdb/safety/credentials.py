"""Masks the credentials in text, so that logs can be kept, shown and shared.

A credential is known by its shape (`hf_...`), or by the name that it is given (`--api-key X`). Masking keeps the length
and the lines of the text. It must leave alone whatever a format reads, because `reingest` parses the masked copy.
"""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=\dm))"  # Also after an escaped newline, or a colour code.
_SHAPES = {
    b"hf_": _START + r"(hf_(?:oauth_|jwt_)?[A-Za-z0-9]{30,})",
    b"api_org_": _START + r"(api_org_[A-Za-z]{30,})",
    b"wandb": r"(wandb_v1_\w{30,})|wandb[ .]login[ (]+(?:--\S+ +|key=)*['\"]?((?:local-)?[0-9a-f]{40})",
    b"gh": _START + r"(gh[pousr]_\w{30,})",
    b"github_pat_": r"(github_pat_\w{30,})",
    b"gl": _START + r"(gl(?:pat|dt|ft|rt|cbt|ptt|oas|agent)-[\w-]{20,}(?:\.\w\w\.\w{9})?)",
    b"ia": _START + r"(A[KS]IA[A-Z0-9]{16})(?![A-Za-z0-9])",
    b"sk-": _START + r"(sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,}))",
    b"nvapi-": r"(nvapi-[\w-]{20,})",
    b"bearer ": r"(?i:bearer) +(?=[A-Za-z]*[\d._-]|\w{20})([\w.~+/-]{8,}=*)",
    b"authorization": r"(?i:authorization[\\'\"]* ?[:=] ?[\\'\"]*(?:bearer|basic|token)) +([\w.~+/-]+=*)",
    b"@": r"://[^\s/:@'\"]{0,200}:(?!\$)([^\s/'\"]{1,500})@",
}
_NAMED = re.compile(
    rb"(?i)(?:token|secret|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)"
    rb"[\\'\"]*(?: ?[:=] ?|,? )\[?(?P<quote>\\?['\"])?(?P<value>(?(quote)[^'\"\\\r\n]+|[^\s'\"\\,;&)\]}]+))"
)
_NO_SECRET = re.compile(rb"(?i)none|null|true|false|empty|[$<{\[(*-].*|_\*+|[\d.]+\w{0,2}")
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----((?:[\s\w+/=]|\\n)+)-----END")


def masked(text: str) -> str:
    """The text with each character of a credential replaced by `*`."""
    for start, end in _secrets(text.encode("ascii", "replace")):
        text = text[:start] + "*" * (end - start) + text[end:]
    return text


def masked_bytes(data: bytes) -> bytes:
    """Whole lines of a file, with each character of a credential replaced by `*`. The file may be UTF-16."""
    # In UTF-16 every second byte spells the ASCII text; which of the two depends on the byte order.
    layouts = ((0, 1), (0, 2), (1, 2)) if b"\0" in data else ((0, 1),)
    found = [(first, step, span) for first, step in layouts for span in _secrets(data[first::step])]
    if not found:
        return data
    copy = bytearray(data)
    for first, step, (start, end) in found:
        copy[first + start * step : first + end * step : step] = b"*" * (end - start)
    return bytes(copy)


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def _secrets(data: bytes) -> Iterator[Span]:
    lowered = data.lower()
    for keyword, pattern in _SHAPES.items():
        if keyword in lowered:
            yield from (found.span(found.lastindex or 0) for found in _compiled(pattern).finditer(data))
    for found in _NAMED.finditer(data):
        name = re.split(rb"[^\w-]", data[max(0, found.start() - 60) : found.start()])[-1]
        is_assigned = re.search(rb"[:=]", data[found.start() : found.start("value")]) or name.startswith(b"--")
        is_of_a_model = found[0][:5].lower() == b"token" and not re.search(rb"(?=.*\d)[\w-]{12}", found["value"])
        if is_assigned and not _NO_SECRET.fullmatch(found["value"]) and (not is_of_a_model or name.isupper()):
            yield found.span("value")
    for key in _PRIVATE_KEY.finditer(data):
        yield from (run.span() for run in re.compile(rb"(?<!\\)[\w+/=]+").finditer(data, *key.span(1)))
