"""Clears credentials out of text that was stored before perfdb masked them."""

import orjson

from perfdb.safety.credentials import masked, masked_within
from perfdb.store.schema.packing import to_json
from perfdb.store.writer import Writer

_JSON_COLUMNS = {"sources": "warnings", "plans": "details", "edits": "value"}
_TEXT_COLUMNS = {"skips": "reason", "acceptances": "reason", "commits": "subject"}


def scrub(writer: Writer) -> None:
    """Masks the text that belongs to no run, and deletes what nothing refers to."""
    execute = writer.connection.rows
    for table, column in _JSON_COLUMNS.items():
        for id, text, name in execute(f"SELECT id, {column}, {'field' if table == 'edits' else 'NULL'} FROM {table}"):
            if (clean := masked_within(value := orjson.loads(text), name or "")) != value:
                execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", [to_json(clean), id])
    for table, column in _TEXT_COLUMNS.items():
        for (text,) in execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL"):
            if masked(text) != text:
                execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [masked(text), text])
    execute("DELETE FROM contexts WHERE id NOT IN (SELECT context_id FROM runs)")
    in_use = {digest for (text,) in execute("SELECT side_files FROM sources") for digest in orjson.loads(text).values()}
    for (digest,) in execute("SELECT DISTINCT digest FROM chunks WHERE digest LIKE ?", ["side:%"]):
        if digest not in in_use:
            execute("DELETE FROM chunks WHERE digest = ?", [digest])
