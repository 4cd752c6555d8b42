# GitHub runs this job before Copilot's cloud agent starts. It reads the file from the default branch.
name: Copilot setup steps

on:
  workflow_dispatch:
  push:
    paths: [.github/workflows/copilot-setup-steps.yml]

jobs:
  copilot-setup-steps:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
      - name: Fetch the default branch, whose contract and settings stilltrue goes by
        run: |
          branch=$(git ls-remote --symref origin HEAD | sed -n 's|^ref: refs/heads/\(.*\)\tHEAD$|\1|p')
          git show-ref --quiet "refs/remotes/origin/$branch" ||
            git fetch --no-tags --depth=1 origin "+refs/heads/$branch:refs/remotes/origin/$branch"
          git remote set-head origin "$branch"
      - name: Install stilltrue, and read the team's memory
        uses: OWNER/stilltrue@main
        with:
          command: setup
