"""Correcting a guess from the Files view."""

from dashboard_user import dashboard, driven


@driven
async def test_a_guess_is_corrected_and_saved_as_a_rule(db, write):
    settings = write("perfdb.yaml", "# Ours.\nref: main\n")
    db.ingest(write("sweep.csv", "model,tile,latency,wibble\nelm,16,4.25,7\n"))
    async with dashboard() as user:
        await user.press("6")
        assert "guessed" in user.cursor_row
        await user.press("i", "down", "down", "u")
        await user.choose("ms")
        await user.press("down", "enter")
        await user.choose("result")
        await user.press("d")
        assert "not saved" in user.text
        assert "latency 4.250 ms" in user.text
        await user.press("w")
        assert user.notices == ["Saved sweep-rule.yaml. It reads 1 file."]
    assert [(row["metric"], row["value"], row["better"], row["params"]) for row in db.export()] == [
        ("latency", 0.00425, "lower", {"tile": 16}),
        ("wibble", 7, "higher", {"tile": 16}),
    ]
    assert settings.read_text() == "# Ours.\nref: main\nformats:\n  - 'sweep-rule.yaml'\n"


@driven
async def test_a_table_that_was_passed_over_can_be_taught(db, write):
    assert not db.ingest(write("odd.csv", "kind,wibble\nelm,7\n")).added
    async with dashboard() as user:
        await user.press("6", "i", "w")
    assert [(row["metric"], row["value"]) for row in db.export()] == [("wibble", 7)]
