name: Recheck memories after a merge

on:
  push:
    branches: [main]

permissions:
  contents: write

# Two runs at once would pay for the same memories.
concurrency: stilltrue-recheck

jobs:
  recheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - run: npm install --global @anthropic-ai/claude-code
      - uses: OWNER/stilltrue@main
        with:
          command: recheck
          host: claude
          max-tokens: "200000"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
