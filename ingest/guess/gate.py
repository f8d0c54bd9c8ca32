"""Which files are worth a guess. Most files of a repository are not, and must cost next to nothing."""

import re
from pathlib import PurePosixPath

from perfdb.ingest.document import Document

_SHEETS = {".csv", ".tsv", ".tab", ".xlsx", ".xlsm"}
_DATA = {*_SHEETS, ".json", ".jsonl", ".ndjson", ".yaml", ".yml"}
_PAGES = {".md", ".markdown", ".rst"}
_LOGS = re.compile(r"|\.(?:log|txt|out|err|stdout|stderr|output|dat|res|results?|bench|report|[oe]?\d+)")
_WORDS = (
    "time laten throughput acc loss /s sec ms fps qps tps rps ips flop top1 top-1 f1 perplex ppl elapsed duration "
    "speed perf bandwidth ttft score map bleu rouge auc wer iou mse mae recall psnr dice mem us ns µs"
)
_TELLING_WORDS = "latency throughput accuracy ttft tpot /s per_s fps tps flops"
_FRACTION = re.compile(r"\.(?<=\d\.)(?<!\.\d\.)\d++(?![.\"'-])")
"""Not a version, which has more dots or is quoted. It starts with the dot, since that is found fastest."""
_OF_RESULTS = re.compile(
    r"bench|result|perf(?!db)|metric|eval|timing|latenc|throughput|speed|report|summary|measure|score|compar|profil"
    r"|sweep|scaling|runtimes|times\b|stats"
)
_OF_INPUTS = re.compile(
    r"(?<![a-z])(?:config(?:uration)?s?|cfg|conf|settings?|schemas?|package|lock|manifest|h?params|hyperparameters"
    r"|args|specs?|templates?|thresholds?|budgets?|slos?|defaults?|requirements|compose|openapi|swagger|tokenizer|vocab"
    r"|changelog|changes|release|news|license|licence|notice|cmakelists|makefile|dockerfile|metadata|record|targets?)"
    r"(?![a-z])|dataset_(?:info|stats)|prompts\b"
)
_OF_A_SERVICE = re.compile(r"(?<![a-z])(?:server|access|syslog|daemon|monitor|smi|install)(?![a-z])")
"""What such a file reports is how a machine fared, which is no benchmark."""
_OF_EACH_REQUEST = re.compile(r"profile_export\.|server_metrics|samples_.*\.jsonl|inputs\.json")
"""The raw records that load generators and evaluation harnesses keep beside their results."""


def is_worth_a_guess(document: Document) -> bool:
    """Whether the file is of a kind that holds results, and has any word that a result could be named by."""
    suffix, name = document.path.suffix.lower(), document.path.name.lower()
    if not (suffix in _DATA or suffix in _PAGES or _LOGS.fullmatch(suffix)) or name.startswith("."):
        return False
    if _is_named_for_inputs(name) and suffix not in (".csv", ".tsv", ".log", ".out"):
        return False
    if _OF_EACH_REQUEST.match(name) or (_OF_A_SERVICE.search(name) and not _OF_RESULTS.search(name)):
        return False
    if document.opening.startswith("#!") or (is_page(document) and not _may_report(document)):
        return False
    text = document.lower_sample
    if suffix in _SHEETS or is_named_for_results(document.path):
        return any(word in text for word in _WORDS.split())
    # Elsewhere it takes a name that only results have, or a fraction, as nearly every measurement is.
    return any(_has_figure_after(word, text) for word in _TELLING_WORDS.split()) or (
        bool(_FRACTION.search(text)) and any(word in text for word in _WORDS.split())
    )


def _has_figure_after(word: str, text: str) -> bool:
    """In JSON the figure is that key's value, and elsewhere it is near."""
    return word in text and bool(re.search(rf'{word}[^"]{{0,300}}(?:"\s*:\s*[\["]?\s*)?\d', text))


def is_page(document: Document) -> bool:
    """Whether the file is written for people, so that most of its numbers are no results."""
    return document.path.suffix.lower() in _PAGES or document.path.stem.lower() == "readme"


def is_named_for_results(path: PurePosixPath) -> bool:
    """Whether the file's name, or its folder's, says that it holds results."""
    stem = path.stem.lower()
    return bool(_OF_RESULTS.search(f"{path.parent.name.lower()}/{stem}")) and not _is_named_for_inputs(stem)


def _is_named_for_inputs(name: str) -> bool:
    """`eval_config` is an input, but `config_results` is not."""
    return bool(_OF_INPUTS.search(name)) and not re.search("result|summary|report|compar|metrics|timing|latenc", name)


def _may_report(page: Document) -> bool:
    return "-|" in page.sample.replace(" ", "").replace(":", "") or is_named_for_results(page.path)
