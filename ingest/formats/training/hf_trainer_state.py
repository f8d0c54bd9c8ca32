"""The Trainer's `trainer_state.json`."""

from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.training.hf_history import TrainerHistory, split_of
from perfdb.ingest.structured.json_fields import object_in, text_in
from perfdb.ingest.structured.json_objects import has_keys
from perfdb.ingest.text.failures import CUT_OFF
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run


def _parse(document: Document) -> Iterator[Run]:
    state = object_in(document.json)
    entries = state.get("log_history")
    if not isinstance(entries, list) or not entries:
        return
    line = document.line_of('"log_history"') or 1
    history, is_indented = TrainerHistory(line), document.text.count("\n") > len(entries)
    for printed in entries:
        if is_indented:
            line = document.line_of("{", line + 1) or line
        entry = {
            key: number for key, value in object_in(printed).items() if (number := number_or_none(value)) is not None
        }
        if split_of(entry):
            history.add(entry, line)
    run = history.run()
    params = {**run.params, "batch_size": text_in(state.get("train_batch_size"))}
    run = replace(run, params=params, env={"steps": text_in(state.get("max_steps") or "")})
    is_complete = bool(history.closing) if history.is_training else state.get("global_step") == 0
    if is_complete:
        yield run
    elif not document.path.parent.name.startswith("checkpoint-"):
        yield replace(run, failure=CUT_OFF, key=None)
    elif not document.side_files.find("../trainer_state.json"):
        # Each checkpoint holds the start of one history, and the longest is kept.
        yield replace(run, failure=CUT_OFF, key=f"transformers checkpoint {document.path.parent.parent} {entries[0]}")


def _recognise(document: Document) -> bool:
    return document.opening.startswith("{") and has_keys(document, "log_history", "global_step")


FORMAT = Format("hf-trainer-state", "Hugging Face Trainer: trainer_state.json", _recognise, _parse)
