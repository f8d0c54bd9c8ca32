# Takes in the history, stores this job's logs, and then gates a pull request or sends any other job's results.
set -euo pipefail
perfdb=$RUNNER_TEMP/perfdb/bin/perfdb
# The database is new, so a pull request's results can never reach the remote through a later job on this runner.
scratch=$(mktemp -d "$RUNNER_TEMP/perfdb.XXXXXX")
export PERFDB_DB=$scratch/perf.db
report=$scratch/report.md

# perfdb quotes logs, and the runner would obey a line such as ::add-mask:: among them.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT

if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
    git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
fi
"$perfdb" sync --pull

mapfile -t paths < <(grep '[^[:space:]]' <<<"$LOGS")
code=0
ingest=("$perfdb" ingest --commit HEAD ${HARDWARE:+"--hardware=$HARDWARE"})
"${ingest[@]}" -- "${paths[@]}" || code=$?
mapfile -t -d '' repeated < <(
    ((code > 1)) || "${perfdb%/*}/python" -I "${0%/*}/repeated.py" "$(git rev-parse --git-path HEAD)" "${paths[@]}"
)
if ((${#repeated[@]})); then
    "${ingest[@]}" --again -- "${repeated[@]}" || code=$?
fi

if [[ -n ${GITHUB_BASE_REF:-} ]]; then
    base=refs/remotes/origin/$GITHUB_BASE_REF
    git fetch --quiet --no-tags origin "+refs/heads/$GITHUB_BASE_REF:$base"
    question=(check --commit "origin/$GITHUB_BASE_REF...HEAD")
else
    "$perfdb" sync || code=$?
    # This fails if the commit has no results, which would leave later pull requests without their base.
    "$perfdb" compare --commit HEAD >/dev/null || code=$?
    question=(changes)
fi
verdict=0
"$perfdb" "${question[@]}" --where "$WHERE" --format markdown >"$report" 2>"$scratch/errors" || verdict=$?
if [[ ! -s $report ]]; then
    { printf '**perfdb could not judge this commit.**\n\n' && sed 's/^/    /' "$scratch/errors"; } >"$report"
elif ((code)); then
    printf '\n**Some results are missing, or could not be read or sent.** See the log of this job.\n' >>"$report"
fi

# The head is a merge commit that only this job has measured, so the command as printed would work nowhere else.
sed -i "s/^If this is meant: .*/If this is meant, measure the branch yourself, then run \`perfdb accept\` and \`perfdb sync\`./" "$report"

cat "$scratch/errors" "$report"
cat "$report" >>"$GITHUB_STEP_SUMMARY"
printf 'report=%s\nexit-code=%s\n' "$report" $((verdict ? verdict : code)) >>"$GITHUB_OUTPUT"
