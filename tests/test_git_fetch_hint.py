"""The command that perfdb suggests for a commit that git lacks."""

import pytest

from perfdb.git import fetch_command


@pytest.mark.parametrize(
    ("ref", "rest"),
    [
        ("origin/release/2.1~3", "origin release/2.1:refs/remotes/origin/release/2.1"),
        ("HEAD^!", "--unshallow"),
        ("a b; ls", "origin"),
        ("--all", "origin"),
    ],
)
def test_a_fetch_hint_repeats_only_the_name_of_a_branch(ref, rest):
    assert fetch_command(ref) == f"git fetch {rest}"
