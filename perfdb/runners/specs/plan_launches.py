"""The launch of a plan that has no command of its own, by the command that perfdb.yaml gives."""

import os
import re
from pathlib import Path

from perfdb.errors import UsageError, suggestion
from perfdb.records import Plan
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.words import option_words, split_words
from perfdb.runners.specs.commands import VARIABLE
from perfdb.settings.file import Setting
from perfdb.settings.run import plan_command
from perfdb.terms.filters import exact_term
from perfdb.terms.params import param_text, param_value

_FIELD = re.compile(r"(?<!\$)\{(\w+)\}")
_PLAIN = re.compile(r"(?!-)[\w@%+=:,./ -]*")
"""A plan may come from someone else's database, and the command may hand its words to a shell, as ssh does."""


def plan_launch(plan: Plan, settings: Setting, harness_file: Path | None) -> Launch:
    """Fill the plan's values into the command that perfdb.yaml gives. It runs in that file's folder."""
    command = plan_command(settings, plan.kind)
    if not command.text().strip() or not command.file:
        raise UsageError(f"It has no command of its own. Give one under run.plans.{plan.kind} in perfdb.yaml.")
    program, *words = split_words(command.text(), f"{command.file}: {command.key}: it")
    if _FIELD.search(program):
        command.refuse("a plan's values fill the arguments, not the program.")
    values = {"name": plan.name, "benchmark": plan.benchmark, "hardware": plan.hardware or "", **plan.details}
    values |= {key: param_text(value) for key, value in plan.params.items()}

    def filled(found: re.Match[str]) -> str:
        if found[3] is None:
            name = found[1] or found[2]
            return os.environ[name] if name in os.environ else command.refuse(f"set {name} first.")
        if not values.get(found[3]):
            known = suggestion(found[3], values) or f" It has: {', '.join(sorted(values))}."
            command.refuse(f"{plan.name} has no {found[3]}.{known}")
        if not _PLAIN.fullmatch(values[found[3]]):
            raise UsageError(f"{plan.name}: its {found[3]} could pass for an option or for shell syntax. Rename it.")
        return values[found[3]]

    folder = command.file.parent.resolve()
    argv = tuple(re.sub(f"{VARIABLE.pattern}|{_FIELD.pattern}", filled, word) for word in (program, *words))
    spec = harness_file and os.path.relpath(harness_file, folder)
    where = plan.hardware and exact_term("hardware", plan.hardware)
    repeat = "run", "spec", *option_words({"--spec": spec, "--benchmark": plan.name, "--where": where})
    reading = {"name": plan.name, "params": {key: param_text(value) for key, value in plan.params.items()}}
    params = dict(plan.params)
    if printed := plan.details.get("called_batch_size"):
        params["batch_size"] = param_value(printed)  # What the harness's own files say, so that all are one series.
    return Launch(argv, str(folder), plan.benchmark, repeat, plan.backend, params, plan.hardware, variant=reading)
