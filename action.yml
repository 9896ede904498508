name: loopproof
description: Check that an endpoint carries Gemini Computer Use, and gate the job on the verdict.
inputs:
  url:
    description: The endpoint's base URL. Put its key in the step's LOOPPROOF_API_KEY variable.
  model:
    description: The model's name.
  config:
    description: A config file, in place of url and model.
  target:
    description: Only this target of the config.
  baseline:
    description: A file of known failures.
  args:
    description: More flags for `loopproof run`, separated by white space.
  out:
    description: The folder for the reports.
    default: loopproof-report
outputs:
  exit-code:
    description: 0 passed, 1 failed, 2 bad usage, 3 not proven.
    value: ${{ steps.run.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH" || exit
        hash=$(find Cargo.* harness mock-server reports suites test-site -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/loopproof
        key: loopproof-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --force --path "$GITHUB_ACTION_PATH/harness/cli" --root "$RUNNER_TEMP/loopproof"
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/loopproof
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: run
      shell: bash
      # Inputs go through variables, so that none is ever read as shell code.
      env:
        INPUT_URL: ${{ inputs.url }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_OUT: ${{ inputs.out }}
      run: |
        # An unset secret or variable must not turn the gate into a run against the mock, which always passes.
        if [ -z "$INPUT_URL$INPUT_CONFIG$INPUT_TARGET" ]; then
          echo "::error::Give loopproof a url, a config or a target."
          exit 2
        fi
        "$GITHUB_ACTION_PATH/.ci/install" browser
        read -r -d '' -a flags <<< "$INPUT_ARGS" || true
        for name in url model config target baseline out; do
          variable="INPUT_$(tr '[:lower:]' '[:upper:]' <<< "$name")"
          if [ -n "${!variable}" ]; then flags+=("--$name=${!variable}"); fi
        done
        code=0
        "$RUNNER_TEMP/loopproof/bin/loopproof" run "${flags[@]}" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ -f "$INPUT_OUT/report.md" ]; then cat "$INPUT_OUT/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$code"
