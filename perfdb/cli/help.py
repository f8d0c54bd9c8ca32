"""How commands are listed, and what all of them have in common in reading their words."""

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

SECTIONS = {
    "Store results": ("ingest", "add", "merge", "sync"),
    "Look at them": (
        "tui",
        "list",
        "history",
        "show",
        "matrix",
        "frontier",
        "coverage",
        "sources",
        "values",
        "export",
        "report",
    ),
    "Judge them": ("changes", "nodes", "compare", "why", "check", "accept", "golden"),
    "Measure": ("run", "bisect", "collect"),
    "Mend": ("setups", "edit", "exclude", "rm", "reingest"),
    "Set up": ("formats", "doctor"),
}
_NEGATED_TERM = re.compile(r"-(?!w)[a-z_][\w.]+[:=<>!].*")


class Commands(TyperGroup):
    """Lists the commands under the headings of `SECTIONS`."""

    def list_commands(self, ctx: Any) -> list[str]:
        order = [name for names in SECTIONS.values() for name in names]
        return sorted(self.commands, key=order.index)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                summaries = [(self.commands[name].help or "").partition("\n")[0] for name in names]
                formatter.write_dl([(name.ljust(width), line) for name, line in zip(names, summaries, strict=True)])


class Command(TyperCommand):
    """A command that tells a filter's words from its options."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = {param.name for param in self.params}
        if "words" in names:
            # A filter ignores the space, and with it `-hw:t4` is not taken for `-h`.
            return super().parse_args(ctx, [f" {word}" if _NEGATED_TERM.fullmatch(word) else word for word in args])
        if "where" not in names:
            return super().parse_args(ctx, args)
        # A stray word must never pick the runs to change: `--set a=1 b=2` would edit those that have b=2.
        ctx.allow_extra_args = True
        if (stray := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            ctx.fail(f"{stray[0]} belongs to no option. Here a filter goes after --where; quote what has spaces.")
        return stray
