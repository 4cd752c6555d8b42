name: stilltrue

on:
  pull_request:
    # Publishing a task edits the description.
    types: [opened, synchronize, reopened, edited]
  # A merge queue waits for every required check.
  merge_group:

permissions: {}

jobs:
  drift:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
      issues: read
      actions: read
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@v6
        with:
          # The default, a merge commit, works too, but hides that the branch is behind its base.
          # In a merge queue this is empty, which checks out the queue's commit.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: OWNER/stilltrue@main
        with:
          command: drift

  memories:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
      - uses: OWNER/stilltrue@main
        with:
          command: memories
