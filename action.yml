name: stilltrue
description: Check pull requests against their tasks, find stale memories, and carry plans and folders between runs.

inputs:
  command:
    description: One of setup, drift, memories, recheck, plan, load, evidence, restore and save.
    required: true
  task:
    description: For plan, the name of the task. The default is the current one.
    default: ""
  digest:
    description: For load, the digest that the plan job gave.
    default: ""
  host:
    description: For recheck, one of claude, codex, copilot and gemini. It judges stale memories, and the verdicts are pushed.
    default: ""
  model:
    description: The host's model. The default is the host's own.
    default: ""
  max-tokens:
    description: About the most tokens that the host may spend in one run. The default is 300000.
    default: ""
  id:
    description: For restore and save, the store. The default is all that the workflow file declares.
    default: ""
  workflow:
    description: A gh-aw workflow file whose front matter declares the stores.
    default: ""
  kind:
    description: One of repo, cache and comment.
    default: ""
  dir:
    description: The store's folder.
    default: ""
  branch:
    description: For repo memory. The default is memory/ID.
    default: ""
  issue:
    description: For comment memory, a URL or a number. The default is the one that started the run.
    default: ""
  key:
    description: For cache memory. The run's id is added.
    default: ""
  glob:
    description: Save only the files that match one of these globs, which spaces separate.
    default: ""
  max-file-size:
    description: The most bytes in one file.
    default: ""
  max-file-count:
    description: For repo memory, the most files that one save may change.
    default: ""
  retention-days:
    description: For cache memory, idle days. For repo memory, days that an unchanged file stays.
    default: ""
  delete-missing:
    description: For save, true deletes every stored file that the folder lacks, even if the folder was wiped.
    default: ""
  token:
    description: The token for reading issues, pull requests and checks, and for writing comment memory.
    default: ${{ github.token }}

outputs:
  result:
    description: One of ok, drift, no-task, stale, due, partial and error.
    value: ${{ steps.run.outputs.result || steps.locate.outputs.result }}
  digest:
    description: From plan and load, the digest of the plan.
    value: ${{ steps.run.outputs.digest }}
  dir:
    description: From restore and save of one store, its folder.
    value: ${{ steps.run.outputs.dir }}
  cache-key:
    description: For a cache memory, the key that was given to actions/cache.
    value: ${{ steps.run.outputs.cache-key || steps.locate.outputs.cache-key }}
  cache-restore-keys:
    description: From restore, the prefixes that were given to it.
    value: ${{ steps.locate.outputs.cache-restore-keys }}
  cache-path:
    description: The path that was given to it.
    value: ${{ steps.run.outputs.cache-path || steps.locate.outputs.cache-path }}

runs:
  using: composite
  steps:
    - name: Install stilltrue
      shell: bash
      # -I keeps Python from importing the checked-out code. Only the command goes on PATH, not its Python.
      run: |
        home="$RUNNER_TEMP/stilltrue-install"
        if [ ! -x "$home/bin/stilltrue" ]; then
          if ! python3 -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "::error::stilltrue needs python3 to be 3.11 or later; run actions/setup-python first"
            exit 1
          fi
          python3 -I -m venv "$home/venv"
          "$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
            "$GITHUB_ACTION_PATH${STILLTRUE_POSTGRES_URL:+[postgres]}"
          mkdir -p "$home/bin"
          ln -sf "$home/venv/bin/stilltrue" "$home/bin/stilltrue"
          echo "$home/bin" >>"$GITHUB_PATH"
        fi

    - name: Locate the cache memory
      id: locate
      if: inputs.command == 'restore'
      shell: bash
      env:
        INPUT_ID: ${{ inputs.id }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_KIND: ${{ inputs.kind }}
        INPUT_DIR: ${{ inputs.dir }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_GLOB: ${{ inputs.glob }}
        INPUT_MAX_FILE_SIZE: ${{ inputs.max-file-size }}
        INPUT_MAX_FILE_COUNT: ${{ inputs.max-file-count }}
        INPUT_RETENTION_DAYS: ${{ inputs.retention-days }}
      run: |
        "$RUNNER_TEMP/stilltrue-install/bin/stilltrue" ci locate \
          ${INPUT_WORKFLOW:+"--workflow=$INPUT_WORKFLOW"} ${INPUT_KIND:+"--kind=$INPUT_KIND"} \
          ${INPUT_DIR:+"--dir=$INPUT_DIR"} ${INPUT_BRANCH:+"--branch=$INPUT_BRANCH"} \
          ${INPUT_ISSUE:+"--issue=$INPUT_ISSUE"} ${INPUT_KEY:+"--key=$INPUT_KEY"} \
          ${INPUT_GLOB:+"--glob=$INPUT_GLOB"} ${INPUT_MAX_FILE_SIZE:+"--max-file-size=$INPUT_MAX_FILE_SIZE"} \
          ${INPUT_MAX_FILE_COUNT:+"--max-file-count=$INPUT_MAX_FILE_COUNT"} \
          ${INPUT_RETENTION_DAYS:+"--retention-days=$INPUT_RETENTION_DAYS"} ${INPUT_ID:+"$INPUT_ID"}

    - name: Download the cache memory
      if: steps.locate.outputs.cache-key != ''
      continue-on-error: true
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.locate.outputs.cache-key }}
        restore-keys: ${{ steps.locate.outputs.cache-restore-keys }}
        path: ${{ steps.locate.outputs.cache-path }}

    - name: Run stilltrue
      id: run
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_DIGEST: ${{ inputs.digest }}
        INPUT_HOST: ${{ inputs.host }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_ID: ${{ inputs.id }}
        INPUT_WORKFLOW: ${{ inputs.workflow }}
        INPUT_KIND: ${{ inputs.kind }}
        INPUT_DIR: ${{ inputs.dir }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_GLOB: ${{ inputs.glob }}
        INPUT_MAX_FILE_SIZE: ${{ inputs.max-file-size }}
        INPUT_MAX_FILE_COUNT: ${{ inputs.max-file-count }}
        INPUT_RETENTION_DAYS: ${{ inputs.retention-days }}
        INPUT_DELETE_MISSING: ${{ inputs.delete-missing }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        [ "$INPUT_COMMAND $INPUT_DELETE_MISSING" = "save true" ] || INPUT_DELETE_MISSING=
        "$RUNNER_TEMP/stilltrue-install/bin/stilltrue" ci "$INPUT_COMMAND" ${INPUT_DELETE_MISSING:+--delete-missing} \
          ${INPUT_TASK:+"--task=$INPUT_TASK"} ${INPUT_DIGEST:+"--expect=$INPUT_DIGEST"} \
          ${INPUT_HOST:+"--with=$INPUT_HOST"} ${INPUT_MODEL:+"--model=$INPUT_MODEL"} \
          ${INPUT_MAX_TOKENS:+"--max-tokens=$INPUT_MAX_TOKENS"} \
          ${INPUT_WORKFLOW:+"--workflow=$INPUT_WORKFLOW"} ${INPUT_KIND:+"--kind=$INPUT_KIND"} \
          ${INPUT_DIR:+"--dir=$INPUT_DIR"} ${INPUT_BRANCH:+"--branch=$INPUT_BRANCH"} \
          ${INPUT_ISSUE:+"--issue=$INPUT_ISSUE"} ${INPUT_KEY:+"--key=$INPUT_KEY"} \
          ${INPUT_GLOB:+"--glob=$INPUT_GLOB"} ${INPUT_MAX_FILE_SIZE:+"--max-file-size=$INPUT_MAX_FILE_SIZE"} \
          ${INPUT_MAX_FILE_COUNT:+"--max-file-count=$INPUT_MAX_FILE_COUNT"} \
          ${INPUT_RETENTION_DAYS:+"--retention-days=$INPUT_RETENTION_DAYS"} ${INPUT_ID:+"$INPUT_ID"}

    - name: Upload the cache memory
      # A save that left a file out has failed, and the rest is still uploaded.
      if: always() && steps.run.outputs.cache-key != ''
      continue-on-error: true
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.run.outputs.cache-key }}
        path: ${{ steps.run.outputs.cache-path }}
