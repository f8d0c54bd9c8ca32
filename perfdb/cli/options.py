"""The options that several commands share, so that each is spelled and explained once."""

from typing import Annotated, Literal

import typer

import perfdb
from perfdb.cli.groups import From
from perfdb.errors import UsageError

Db = Annotated[
    str | None,
    typer.Option("--db", metavar="PATH", help="The database; by default $PERFDB_DB, else the nearest .perfdb/perf.db."),
]
Where = Annotated[
    list[str] | None,
    typer.Option("--where", "-w", metavar="FILTER", help="Keep what matches, such as 'bert hw:h100 batch>=8'."),
]
Words = Annotated[list[str] | None, typer.Argument(metavar="[FILTER]...", help="The same as --where.")]
FORMAT = typer.Option("--format", "-f", help="How to print the answer.")
Format = Annotated[Literal["table", "json", "csv", "markdown"], FORMAT]
Ref = Annotated[
    str | None,
    typer.Option("--ref", metavar="REF", help="The git ref whose history to follow; by default the main branch."),
]
Commit = Annotated[
    str | None,
    typer.Option(
        "--commit",
        metavar="NAME",
        help="The commit or label, for results that state none. HEAD-dirty marks uncommitted changes.",
    ),
]
AtCommit = Annotated[
    str | None, typer.Option("--commit", metavar="NAME", help="Results at this commit, not the latest ones.")
]
Hardware = Annotated[
    str | None, typer.Option("--hardware", metavar="MODEL", help="The device model, for results that state none.")
]
Backend = Annotated[
    str | None, typer.Option("--backend", metavar="NAME", help="The stack that ran the work, such as torch.")
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="KEY=VALUE", help="A param, such as batch_size=8. Repeat for more."),
]
Env = Annotated[
    list[str] | None,
    typer.Option("--env", metavar="KEY=VALUE", help="A fact that does not define the work, such as torch=2.6.0."),
]
Best = Annotated[
    list[str] | None,
    typer.Option("--best", metavar="KEY,...", help="Take the best over these tuned params, such as batch_size."),
]
Everything = Annotated[bool, typer.Option("--all", "-a", help="List every row, with none only counted.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]


def joined(words: Words = None, where: Where = None) -> str:
    """One filter from the bare words and each --where."""
    return " ".join([*(words or ()), *(where or ())])


def listed(given: list[str] | None) -> str:
    """An option that takes several names may be repeated, or have commas."""
    return ",".join(given or ())


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    """Read the values of an option that takes KEY=VALUE."""
    found = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            example = "torch=2.6.0" if flag == "--env" else "batch_size=8"
            raise UsageError(f"{flag} takes KEY=VALUE, as in {flag} {example}; got {pair}.")
        found[key.strip()] = value.strip()
    return found


def _opened(db: Db = None) -> object:
    return perfdb.open(db)


OpenDatabase = Annotated["perfdb.Database", From(_opened)]
Filter = Annotated[str, From(joined)]
WhereOnly = Annotated[str, From(joined, without=["words"])]
"""The filter of a command whose bare words mean something else, or that changes what the filter picks."""
