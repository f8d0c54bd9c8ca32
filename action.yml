name: perfdb
description: Store benchmark results in the repository's git remote, and gate pull requests on them.
branding: {icon: activity, color: green}

inputs:
  logs:
    description: The files or folders that the benchmarks wrote, one a line.
    required: true
  hardware:
    description: The device's model, for logs that state none.
    default: ""
  where:
    description: A filter that picks what to gate.
    default: ""
  name:
    description: Tells apart the comments of several jobs on one pull request.
    default: perfdb
  token:
    description: For the comment. Empty writes none.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: That of `perfdb check` on a pull request. 0 passed, 1 failed, 2 unusable, 3 cannot tell.
    value: ${{ steps.judge.outputs.exit-code }}
  report:
    description: The path of the Markdown report.
    value: ${{ steps.judge.outputs.report }}

# Inputs reach the scripts only as variables, so that none can become a command.
runs:
  using: composite
  steps:
    - name: Refuse events that give a fork's code a token that can write
      shell: bash
      run: |
        if [[ $GITHUB_EVENT_NAME == pull_request_target || $GITHUB_EVENT_NAME == workflow_run ]]; then
          echo "::error::perfdb does not run on $GITHUB_EVENT_NAME. Use pull_request, which is safe for forks."
          exit 2
        fi

    - name: Install perfdb
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/perfdb"
        "$RUNNER_TEMP/perfdb/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - name: Store and judge the results
      id: judge
      shell: bash
      env:
        LOGS: ${{ inputs.logs }}
        HARDWARE: ${{ inputs.hardware }}
        WHERE: ${{ inputs.where }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/judge.sh"

    - name: Comment on the pull request
      shell: bash
      env:
        TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        REPORT: ${{ steps.judge.outputs.report }}
      run: python3 -I "$GITHUB_ACTION_PATH/.github/action/comment.py"

    - name: Pass or fail
      shell: bash
      env:
        CODE: ${{ steps.judge.outputs.exit-code }}
      run: exit "$CODE"
