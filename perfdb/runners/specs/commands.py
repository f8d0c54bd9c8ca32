"""A spec entry's `cmd`, made ready to start by the harness's own steps."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.formats.graphcore.spec import Variant
from perfdb.runners.launch.launch import joined_steps
from perfdb.runners.launch.variables import environment_with
from perfdb.runners.launch.words import split_words

HARNESS_VARIABLES = {"POPLAR_LOG_LEVEL": "INFO", "POPART_LOG_LEVEL": "INFO", "TF_CPP_VMODULE": "poplar_compiler=1"}
"""They make Poplar print the lines that give the compile time. No other software minds them."""

VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)
_INTERPRETED = re.compile(r"\b(?:(?:ba|da|z)?sh(?: -\w+)* -\w*c|awk|perl) ")
_SET_LATER = re.compile(r"(?:OMPI|PMIX?|SLURM|PBS|LSB|POPDIST)_\w+|(?:LOCAL_)?RANK|RANDOM|PPID|N[FR]|.*[a-z].*|_")
_FALLBACKS = {"IPUOF_VIPU_API_PARTITION_ID": "PARTITION", "VIPU_CLI_API_HOST": "IPUOF_VIPU_API_HOST"}


def argv_of(variant: Variant, folder: Path, environment: Mapping[str, str], *, allow_wandb: bool) -> list[str]:
    """The entry's command as words. Variables are expanded first, then it is split as by a shell; no shell runs it."""
    expanded = VARIABLE.sub(lambda found: _value(found[1] or found[2], environment, found[0]), variant.cmd)
    words = split_words(expanded, "its cmd")
    if "--wandb" in variant.cmd and not (allow_wandb or variant.entry.get("allow_wandb")):
        words = _without_wandb(words)
    if not words or not words[0]:
        raise UsageError("its cmd names no program.")
    # A launcher such as mpirun may start the script in another folder.
    for place in range(2, len(words)):
        if words[place - 1] in ("python3", "python") and words[place].endswith(".py"):
            words[place] = str(folder / words[place])
            break
    return words


def unset_variables(variant: Variant) -> list[str]:
    """The variables that the command needs and the environment lacks. A script after `sh -c` may set its own."""
    environment = environment_with(HARNESS_VARIABLES | dict(variant.env))
    script = _INTERPRETED.search(variant.cmd)
    unset = []
    for found in VARIABLE.finditer(variant.cmd):
        name = found[1] or found[2]
        assigned = re.search(rf"\b(?:{name}=|(?:for|read) {name}\b)", variant.cmd[: found.start()])
        its_own = script and found.start() > script.start() and (assigned or _SET_LATER.fullmatch(name))
        if not its_own and _value(name, environment, found[0]) == found[0]:
            unset.append(name)
    return list(dict.fromkeys(unset))


def preparation(variant: Variant, *, requirements: bool, pre_run: bool) -> str | None:
    """The entry's install and pre-run steps that were asked for, as one shell command."""
    install = f"python3 -m pip install -r {shlex.quote(variant.requirements_path)}"
    steps = variant.pre_run_commands if pre_run else ()
    return joined_steps(install if requirements and variant.requirements_path else None, *steps)


def _value(name: str, environment: Mapping[str, str], otherwise: str) -> str:
    return environment.get(name, environment.get(_FALLBACKS.get(name, name), otherwise))


def _without_wandb(words: list[str]) -> list[str]:
    kept, dropping = [], False
    for word in words:
        if word.startswith("--"):
            dropping = "wandb" in word.partition("=")[0]
        elif word.startswith("-"):
            dropping = False
        if not dropping:
            kept.append(word)
        # An option takes one value at most.
        dropping = dropping and word.startswith("--") and "=" not in word
    return kept
