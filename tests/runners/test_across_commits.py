import os
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest
from workloads import BENCH, COMMAND, PYTHON, commit_costs, costs_run, row_of

from perfdb.records import Commit
from perfdb.runners.launch.checkout import Revision
from perfdb.runners.launch.launch import Launch
from perfdb.runners.revisions.relocation import Relocation
from perfdb.runners.revisions.trees import Trees


def once_at_both_ends(db, *argv, commit="HEAD~..HEAD", **options):
    return db.run(db.command_launch(argv, benchmark="train"), runs=1, commit=commit, **options)


def site_packages_of_new_environment(home):
    venv.create(home, symlinks=True)
    return Path(sysconfig.get_path("purelib", vars={"base": str(home)}))


def test_a_planted_slowdown_is_confirmed_and_bisect_names_its_commit(cli, git):
    hashes = commit_costs(git, [1] * 7 + [1.12] * 5)
    span = f"{hashes[0]}..{hashes[-1]}"
    row = row_of(cli("run", "command", "--commit", span, "--format", "json", *COMMAND).rows)
    assert (row["verdict"], row["confirmed"], row["change"]) == ("worse", True, pytest.approx(-0.107, abs=0.02))
    assert costs_run() == [1, 1.12, 1.12, 1, 1, 1.12, 1.12, 1, 1, 1.12]

    bisect = "bisect", "--commit", span, "--metric", "throughput"
    found = cli(*bisect, "--format", "json", *COMMAND)
    assert (found.code, found.json["commit"], found.rows[0]["reused"]) == (0, hashes[7], 5)
    made = len(costs_run())
    again = cli(*bisect, "--no-profile", *COMMAND).out
    assert again.startswith(f"Found {hashes[7][:7]}: Step 7\n") and "add --fresh" in again
    assert len(costs_run()) == made
    assert (git("status", "--porcelain"), len(git("worktree", "list").splitlines())) == ("", 1)


def test_a_machine_that_slows_down_during_the_search_does_not_shift_the_blame(db, git):
    hashes = commit_costs(git, [1, 1, 1.2])
    speed = "1000 / $3 / (n > 6 ? 1.2 : 1) + n % 3"
    script = f"""echo >> $RUN_COUNT; awk -v n=$(wc -l < $RUN_COUNT) '{{print "throughput:", {speed}, "samples/sec"}}'"""
    launch = db.command_launch(["sh", "-c", f"{script} kernel.py"], benchmark="train")
    found = db.bisect(launch, commit="HEAD~2..HEAD", metric="throughput", runs=3)
    assert (found.commit.name, [probe.level for probe in found.probes]) == (hashes[2], ["old", "old", "new"])
    assert "misled a first search" in found.notes[0]


def test_a_doubling_that_noise_hides_is_found_in_the_work_done(db, git):
    hashes = commit_costs(git, [1, 1, 2, 2])
    noise = "random.seed(len(open(os.environ['RUN_COUNT']).read()))\n"
    noise += "print('throughput:', 1000 / kernel.COST * random.choice([0.2, 0.5, 1, 2]), 'samples/sec')\n"
    work = "import time\nwhile time.process_time() < 0.08 * kernel.COST: pass\n"
    launch = db.command_launch([PYTHON, "-Sc", BENCH.rpartition("print")[0] + noise + work], benchmark="train")
    found = db.bisect(launch, commit="HEAD~3..HEAD", metric="throughput")
    assert (found.commit.name, "throughput was too noisy" in found.notes[-1]) == (hashes[2], True)


def test_runs_made_with_another_library_version_are_not_reused(db, git, folder):
    commit_costs(git, [1, 2])
    site = site_packages_of_new_environment(folder / ".venv")
    launch = db.command_launch([".venv/bin/python", "bench.py"], benchmark="train")
    db.run(launch, runs=1, commit="HEAD~..HEAD")
    (site / "numpy-9.0.dist-info").mkdir()
    found = db.bisect(launch, commit="HEAD~..HEAD", metric="throughput", runs=1)
    assert [probe.reused for probe in found.probes] == [0, 0]


def test_with_nothing_planted_nobody_is_blamed(cli, git):
    commit_costs(git, [1] * 12)
    found = cli("bisect", "--commit", "HEAD~11..HEAD", "--metric", "throughput", "--format", "json", *COMMAND)
    assert (found.code, found.json["commit"], len(costs_run())) == (3, None, 10)
    wrong = cli("bisect", "--commit", "HEAD~11..HEAD", "--metric", "thruput", *COMMAND)
    assert (wrong.code, "Did you mean throughput?" in wrong.err) == (2, True)


def test_a_commit_that_does_not_build_is_skipped_and_may_hide_the_culprit(db, git):
    hashes = commit_costs(git, [1, "broken", 1.2])
    launch = db.command_launch([PYTHON, "bench.py"], benchmark="train")
    found = db.bisect(launch, commit="HEAD~2..HEAD", metric="throughput", setup="! grep broken kernel.py")
    assert (found.commit, [one.commit.name for one in found.candidates]) == (None, hashes[1:])
    assert [(probe.level, probe.failure) for probe in found.probes] == [
        ("old", None),
        ("skipped", "setup failed: exit code 1"),
        ("new", None),
    ]


def test_one_commit_is_set_against_a_copy_of_the_working_tree(db, git, write, folder):
    (head,) = commit_costs(git, [1])
    write("untracked.py", "COST = 2\n")
    write("kernel.py", "from untracked import COST\n")
    report = once_at_both_ends(db, PYTHON, "bench.py", commit="HEAD", setup="touch built")
    assert (costs_run(), report.comparison.head) == ([1, 2], f"{head[:7]}-dirty")
    assert row_of(report.records())["change"] == pytest.approx(-0.5, abs=0.03)
    assert not (folder / "built").exists() and not (folder / "__pycache__").exists()


def test_each_commit_of_a_range_is_measured(cli, git):
    hashes = commit_costs(git, [1, 2, 3, 4])
    done = cli("run", "command", "--commit", "HEAD~2..HEAD", "--each", "--runs", 1, *COMMAND)
    assert costs_run() == [2, 3, 4]
    assert hashes[2][:7] in done.out


def test_absolute_paths_and_pythonpath_lead_into_the_tree_from_a_subfolder(git, write, folder, monkeypatch, cli):
    write("tools/bench.py", BENCH)
    commit_costs(git, [1, 2, 3])
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.chdir(folder / "tools")
    script = f"grep -q 'COST = [12]' {folder}/kernel.py && {PYTHON} bench.py"
    cli("run", "command", "--benchmark", "b", "--commit", "HEAD~2..HEAD~", "--runs", 1, "--", "sh", "-c", script)
    assert costs_run() == [1, 2]


FINDER = """\
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {file!r}) if name == "kernel" else None
sys.meta_path.insert(0, Finder)
"""


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_an_editable_install_in_the_checkouts_own_environment_is_imported_from_the_tree(db, git, write, folder, kind):
    write("tools/bench.py", BENCH)
    commit_costs(git, [1, 2, 3])
    site = site_packages_of_new_environment(folder / ".venv")
    (site / "finder.py").write_text(FINDER.format(file=str(folder / "kernel.py")))
    (site / "project.pth").write_text(str(folder) if kind == "path" else "import finder")
    once_at_both_ends(db, ".venv/bin/python", "tools/bench.py", commit="HEAD~2..HEAD~")
    assert costs_run() == [1, 2]


def test_an_installed_copy_of_the_project_is_refused(db, git, write, folder):
    write("tools/bench.py", BENCH)
    commit_costs(git, [1, 2])
    site = site_packages_of_new_environment(folder / ".venv")
    shutil.copy(folder / "kernel.py", site)
    write(site / "kernel-1.dist-info/direct_url.json", f'{{"url": "{folder.as_uri()}"}}')
    write(site / "kernel-1.dist-info/RECORD", "kernel.py,,\n")
    report = once_at_both_ends(db, ".venv/bin/python", "tools/bench.py")
    assert (costs_run(), ["is a copy installed from" in one.failure for one in report.outcomes]) == ([], [True] * 2)


def test_todays_build_is_never_measured_as_an_old_commit(db, git, write, folder):
    commit_costs(git, [1, 2])
    write("build/bench", "#!/bin/sh\necho throughput: 5 samples/sec\n").chmod(0o755)
    report = once_at_both_ends(db, str(folder / "build/bench"))
    assert len(report.failures) == 2
    assert any("--carry build/bench" in warning for warning in report.warnings)
    assert not once_at_both_ends(db, str(folder / "build/bench"), carry=["build"]).failures


def test_a_script_that_is_not_committed_runs_against_each_commits_code(db, git, write):
    commit_costs(git, [1, 2])
    write("new_bench.py", BENCH)
    once_at_both_ends(db, PYTHON, "new_bench.py")
    assert costs_run() == [1, 2]


def test_a_submodule_is_at_the_commit_that_each_tree_pins(db, git, folder, tmp_path_factory):
    library = type(git)(tmp_path_factory.mktemp("library"))
    library("init", "--quiet")
    pins = commit_costs(library, [1, 2])
    git("-c", "protocol.file.allow=always", "submodule", "add", str(library.folder), "library")
    for pin in pins:
        git("-C", "library", "checkout", "--quiet", pin)
        git("add", "library")
        git.commit()
    once_at_both_ends(db, PYTHON, "library/bench.py")
    (folder / "library/kernel.py").write_text("COST = 3\n")
    once_at_both_ends(db, PYTHON, "library/bench.py", commit="HEAD")
    assert costs_run() == [1, 2, 2, 3]
    assert len(git("-C", "library", "worktree", "list").splitlines()) == 1


def test_the_trees_of_a_killed_launch_are_removed_by_the_next_but_live_ones_are_not(git, folder):
    revision = Revision(Commit(commit_costs(git, [1])[0]))
    killed, live = Trees(folder), Trees(folder)
    abandoned, used = killed.make(revision), live.make(revision)
    killed._register.close()
    Trees(folder).close()
    assert (abandoned.exists(), used.exists(), len(git("worktree", "list").splitlines())) == (False, True, 2)
    live.close()


@pytest.mark.parametrize(
    ("word", "moved"),
    [
        ("{root}/a.py", "{tree}/a.py"),
        ("--config={root}/a b.py", "--config={tree}/a b.py"),
        ("cd '{root}/src' && cc -I{root}/x", "cd '{tree}/src' && cc -I{tree}/x"),
        ('{{"model": "{root}/a.py:build"}}', '{{"model": "{tree}/a.py:build"}}'),
        ("{top}/link/a.py", "{tree}/a.py"),
        ("../my repo/a b.py", "{tree}/a b.py"),
        ("../data", "{top}/data"),
        ("{root}2/a.py", "{root}2/a.py"),
        ("src/a.py", "src/a.py"),
        ("https://example.invalid/a", "https://example.invalid/a"),
        ("print(4 / 2, 4//2)", "print(4 / 2, 4//2)"),
    ],
)
def test_paths_in_a_command_are_moved_only_where_they_must_be(folder, write, word, moved):
    root, tree = write("my repo/a b.py", "").parent, folder / "trees/1/repo"
    os.symlink(root, folder / "link")  # noqa: PTH211
    names = {"top": folder, "root": root, "tree": tree}
    launch = Launch(["true", word.format(**names)], str(root), "b", ())
    assert Relocation(root, tree).applied_to(launch).argv[1] == moved.format(**names)


@pytest.mark.parametrize(
    "words",
    [("env", "PYTHONPATH=tools", ".venv/bin/python", "tools/bench.py"), ("sh", "-c", "PYTHONPATH='tools' $RUN")],
)
def test_a_command_that_sets_pythonpath_still_imports_from_the_tree(db, git, write, folder, monkeypatch, words):
    write("tools/bench.py", BENCH)
    commit_costs(git, [1, 2])
    (site_packages_of_new_environment(folder / ".venv") / "project.pth").write_text(str(folder))
    monkeypatch.setenv("RUN", f"{folder}/.venv/bin/python tools/bench.py")
    once_at_both_ends(db, *words)
    assert costs_run() == [1, 2]


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("export PYTHONPATH=.", "run.sh replaces PYTHONPATH"),
        ("cd {folder}", "run.sh names the checkout by its full path"),
        ("export PYTHONPATH=.:$PYTHONPATH; ls {folder}-data", None),
    ],
)
def test_a_script_that_may_reach_the_checkout_gets_a_warning(db, git, write, folder, line, warning):
    write("run.sh", f"{line.format(folder=folder)}\n{PYTHON} bench.py\n")
    commit_costs(git, [1, 2])
    found = [one for one in once_at_both_ends(db, "sh", "run.sh").warnings if "today's code" in one]
    assert [warning in one for one in found] == [True] * bool(warning)


@pytest.mark.parametrize("tracked", [True, False])
def test_a_link_into_the_checkout_leads_into_the_tree(db, git, folder, tracked):
    link = folder / "current"
    if tracked:
        link.symlink_to(folder)
    commit_costs(git, [1, 2])
    if not tracked:
        link.symlink_to(folder)
    script = 'cut -d" " -f3 "$(echo current)"/kernel.py >> $RUN_COUNT'
    once_at_both_ends(db, "sh", "-c", script, carry=[] if tracked else ["current"])
    assert (costs_run(), link.readlink()) == ([1, 2], folder)


def test_runs_with_carried_files_are_compared_with_each_other_but_are_not_their_commits_own(db, git, write):
    commit_costs(git, [1, 2])
    write("bench.py", BENCH.replace("1000", "500"))
    report = once_at_both_ends(db, PYTHON, "bench.py", carry=["bench.py"])
    assert row_of(report.records())["change"] == pytest.approx(-0.5, abs=0.03)
    assert {(bool(row["dirty"]), row["env"]["uncommitted"][:10]) for row in db.export()} == {(True, "bench.py (")}
    assert db.history("throughput").records() == []
    assert row_of(once_at_both_ends(db, PYTHON, "bench.py", commit="HEAD", carry=["bench.py"]).records())["base"]


def test_a_bisection_with_carried_files_finds_its_commit_and_reuses_its_runs(db, git, write):
    hashes = commit_costs(git, [1, 2, 2])
    write("data.txt", "cat\n")
    launch = db.command_launch([PYTHON, "bench.py"], benchmark="train")
    for _ in range(2):
        found = db.bisect(launch, commit="HEAD~2..HEAD", metric="throughput", runs=3, carry=["data.txt"])
    assert (found.commit.name, found.made.outcomes) == (hashes[1], [])


def test_a_spec_that_differs_between_the_commits_gets_a_warning(db, git, write):
    for size in (1, 2):
        write("benchmarks.yml", f"train: {{cmd: '{PYTHON} bench.py {size}'}}")
        commit_costs(git, [1])
    report = db.run(db.spec_suite("benchmarks.yml").launches, runs=1, commit="HEAD~..HEAD")
    assert any(warning.startswith("benchmarks.yml has changed") for warning in report.warnings)


def test_carrying_a_file_inside_a_bulky_carried_folder_leaves_the_checkout_whole(db, git, write, folder):
    commit_costs(git, [1, 2])
    write("data/labels.txt", "cat\n")
    with (folder / "data/images.bin").open("wb") as images:
        images.truncate(2**27)
    once_at_both_ends(db, PYTHON, "bench.py", carry=["data", "data/labels.txt"])
    assert (costs_run(), (folder / "data/labels.txt").read_text()) == ([1, 2], "cat\n")
