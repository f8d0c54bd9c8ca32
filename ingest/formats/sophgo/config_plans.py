"""What the two flavours of model-zoo config share as files to ingest: how they are known, and their plans."""

import re
from collections.abc import Iterator, Sequence

from perfdb.ingest.document import Document
from perfdb.ingest.formats.sophgo.builds import BACKEND, build_params
from perfdb.ingest.formats.sophgo.config import Build
from perfdb.ingest.formats.sophgo.zoo import builds_in
from perfdb.records import Plan

_NAME = re.compile(r"(?m)^ *name: *\S")
# Compose and CI files have `name` and `deploy` too.
_TOOLS = ("model_deploy", "model_transform", "run_calibration", "$(workdir)", "$(home)", "$(target)", "bmnet", "BM168")


def has_flavour(document: Document, keys: Sequence[str]) -> bool:
    """Whether the document is a model's config for the compiler that these keys belong to."""
    sample = document.sample
    present = [key for key in keys if f"{key}:" in sample and re.search(rf"(?m)^ *\+?{key}:", sample)]
    if not present or not _NAME.search(sample) or document.path.suffix in (".md", ".rst", ".py", ".sh"):
        return False
    return not set(present) <= {"deploy", "cali"} or any(tool in sample for tool in _TOOLS)


def parse(document: Document) -> Iterator[Plan]:
    """A plan for each build that a model's config declares."""
    builds = builds_in(document.text, "", document.side_files)
    if not builds:
        document.warn("the config declares no run: it is ignored, or builds nothing that is timed or scored.")
    if line := document.line_of("fp32_compile_options:"):
        document.warn(
            "tpu-perf no longer reads this key, so its build is not planned. Rename it fp_compile_options.", line
        )
    for build in {one.unstated_precision: one for one in reversed(builds) if one.unstated_precision}.values():
        meant, reported = str(build.unstated_precision).upper(), str(build.params["precision"]).upper()
        document.warn(
            f"{build.title} seems to be built as {meant}, but has no prec, so tpu-perf and perfdb call it {reported}. "
            f"Add `prec: {meant}` to its loop."
        )
    return map(_plan, builds)


def _plan(build: Build) -> Plan:
    details = {"model_file": build.model_file}
    name = f"{build.workdir} {build.title}" + (f" {build.params['cores']}core" if "cores" in build.params else "")
    if build.kind == "accuracy":
        name = f"{build.model}-{build.title}"
    # With no config at hand, a log or an accuracy row goes by what its name says, and that may be wrong.
    if (called := build_params(build.title).get("precision")) not in (None, build.params["precision"]):
        details["called_precision"] = str(called)
    if build.first_dimension:
        details["called_batch_size"] = str(build.first_dimension)
    if build.operations:
        details["gops"] = f"{build.operations / 1e9:g}"
    return Plan(name, build.model, BACKEND, build.params, build.chip, build.kind, details)
