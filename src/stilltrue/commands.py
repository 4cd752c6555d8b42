"""Lists the commands. Dispatch, help, completion, the reference and the gate all read this table.

To add a command, give it a row here and a function in its module under `cli`, then regenerate the reference.
"""

from stilltrue.base.records import NamedTuple

# How the gate treats an agent's use of a command.
FOR_PEOPLE = "for people"
"""It is denied."""
HARMLESS = "harmless"
"""It is allowed, since it writes only to our store. What it runs or reads is judged as any command's is."""
HARMLESS_UNLESS_SHARED = "harmless unless shared"
"""It is harmless, unless `--shared` or a shared token takes it to the remote. Then it is judged as `sync`."""
BY_EFFECTS = "by effects"
"""It is judged by what it runs and writes, and needs no rule of its own."""
NEEDS_RULE = "needs rule"
"""It is judged by what it runs and writes, and the contract's shell rules must allow it too."""


class Command(NamedTuple):
    name: str
    """The words that follow `stilltrue`, such as "recall" or "task start"."""
    module: str
    """The module under `cli` that defines it, or "" for a group of subcommands.

    The function for "task start" is `start_`. It adds the arguments to a parser, and returns what to run.
    """
    gate_class: str
    """One of the five classes above. A group's class is for a subcommand that is not in the table."""
    summary: str
    examples: list[str]
    """Command lines, each without the leading `stilltrue`."""
    uses_remote: bool = False
    """It goes where the `share` settings point, so the gate asks if they are not the pinned ones."""
    needs_approval: bool = False
    """The gate asks a person, whatever the contract's rules say."""
    only_records: bool = False
    """It only reads or annotates a task, so the gate need not know its arguments or its folder."""
    switches_task: bool = False
    """It can change or end the current task, and with it the scope that writes are held to."""
    default_output: str = ""
    """The file that it writes when it is given no `--output`."""
    paid_option: str = ""
    """The option with which it calls a model. The gate then asks a person, whatever the rules say."""
    persons_option: str = ""
    """The option that only a person may give."""

    @property
    def description(self) -> str:
        return f"{self.summary[0].upper()}{self.summary[1:]}."


_FACT = '"Card charges time out after 30 seconds" --cite src/pay.py::charge'
_START = 'task start retries --goal "Retry failed charges" --step "Add a backoff" --scope "src/**"'
_STORE = "notes --branch memory/notes --dir ../notes"

# Help lists the topics and their commands in this order. The formatter would spend seven lines on a row.
# fmt: off
PROGRAM = Command("", "", NEEDS_RULE, "memory for coding agents that checks itself against the code",
                  ["demo", "init", f"remember {_FACT}", 'recall "why do charges time out"', "status"])
TOPICS = {
    "Memory": [
        Command("remember", "memory", HARMLESS, "store a memory, with the code that backs it",
                [f"remember {_FACT}", 'remember "I like small commits" --kind preference']),
        Command("learn", "learn", FOR_PEOPLE, "have your agent propose memories from past sessions and fixes",
                ["learn --with claude", "learn --with codex --from codex --dry-run", "learn --keep 5d1e"]),
        Command("recall", "memory", HARMLESS, "find the memories that still hold",
                ['recall "why do charges time out"', "recall timeout -k 3 --path src/pay.py --json"]),
        Command("about", "memory", HARMLESS, "show what is known about a file, symbol or diff",
                ["about src/pay.py::charge", "about --since origin/main"]),
        Command("status", "status", HARMLESS, "show what needs attention, and the command that deals with it",
                ["status", "status --json"]),
        Command("ui", "ui", FOR_PEOPLE, "review memories, tasks and approvals on a local page", ["ui"]),
        Command("list", "memory", HARMLESS, "list memories without renewing them",
                ["list --status changed", 'list --kind constraint --scope "src/**"']),
        Command("show", "memory", HARMLESS, "show one memory and its history", ["show 3f9c"]),
    ],
    "Keeping it true": [
        Command("verify", "memory", HARMLESS, "check every memory; exit 1 if any is stale",
                ["verify", "verify --since origin/main"]),
        Command("recheck", "recheck", HARMLESS, "list what may be stale, or have your agent judge it",
                ["recheck --with claude", "recheck 3f9c --json", "recheck --apply verdicts.jsonl",
                 "recheck --lines memory-bank", "recheck --edits"],
                paid_option="--with", persons_option="--write"),
        Command("confirm", "memory", HARMLESS, "say that a memory is true of the code as it is now",
                ["confirm 3f9c 81d3", "confirm 3f9c --cite src/billing.py::charge"]),
        Command("revise", "memory", HARMLESS, "change what a memory says or cites",
                ['revise 3f9c "Card charges time out after 10 seconds"']),
        Command("resolve", "memory", HARMLESS, "end a conflict by choosing one of its versions",
                ["resolve 3f9c 2"]),
        Command("pin", "memory", HARMLESS, "keep a memory from expiring, and put it in the brief",
                ["pin 3f9c"]),
        Command("unpin", "memory", HARMLESS, "let a pinned memory expire again", ["unpin 3f9c"]),
        Command("forget", "memory_admin", HARMLESS,
                "end one memory, or all by task, scope, author or session",
                ["forget 3f9c", "forget --author codex --dry-run"]),
        Command("restore", "memory", FOR_PEOPLE, "bring back a withdrawn memory",
                ["restore 3f9c"]),
        Command("prune", "memory_admin", NEEDS_RULE, "delete what agents wrote that expired long ago",
                ["prune --dry-run"]),
    ],
    "Agents": [
        Command("init", "setup", FOR_PEOPLE, "connect this repository's agents to its memory",
                ["init", "init --host claude --gate --dry-run", "init --user"]),
        Command("doctor", "setup", HARMLESS, "check that hooks fire, and the store, remote and settings",
                ["doctor"]),
        Command("notes", "setup", FOR_PEOPLE, "show and import what hosts' own memories have saved",
                ["notes", "notes --import"]),
        Command("brief", "context", HARMLESS, "print what an agent should know before it starts",
                ['brief "retry failed charges" --path src/pay.py --budget 500']),
        Command("rules", "instructions", HARMLESS,
                "show which instruction files apply to a path and an agent, and why",
                ["rules src/pay.py --for claude"]),
        Command("lint", "instructions", HARMLESS,
                "find what has gone stale in instruction files; exit 1 if any",
                ["lint", "lint memory-bank docs/setup.md", "lint --with claude"], paid_option="--with"),
        Command("why", "context", HARMLESS, "show what a session was given or nearly given, and the reason",
                ["why", "why 7b1e"]),
        Command("stats", "context", HARMLESS,
                "count memories and what hooks cost, and list the memories that seem unused",
                ["stats"]),
        Command("output", "context", HARMLESS, "page or search a long tool output that was saved",
                ["output 9d4a --search error", "output 9d4a --start 200 --lines 50"]),
        Command("uninstall", "setup", FOR_PEOPLE, "remove what init added",
                ["uninstall --host cursor --dry-run"]),
    ],
    "Sharing and oversight": [
        Command("sync", "sharing", NEEDS_RULE, "share memory with other clones, through a branch",
                ["sync", "sync --pull"], uses_remote=True),
        Command("promote", "memory", BY_EFFECTS,
                "write a memory as a file, to be reviewed in a pull request",
                ["promote 3f9c"]),
        Command("import", "memory_admin", NEEDS_RULE,
                "add memories from JSON Lines, an export or Markdown lists",
                ["import notes.md", "import memory-bank", "import backup.jsonl"]),
        Command("export", "memory_admin", NEEDS_RULE, "write memories as JSON Lines",
                ["export > backup.jsonl", "export --tier personal"]),
        Command("audit", "memory_admin", HARMLESS,
                "list who stored, revised, forgot, purged, exported and opted out",
                ["audit --action forget --since 2030-01-01", "audit --id 3f9c"]),
        Command("purge", "memory_admin", FOR_PEOPLE,
                "forget a memory, and remove it from the shared branch's history",
                ["purge 3f9c"]),
        Command("opt-out", "memory_admin", FOR_PEOPLE, "turn memory off for yourself",
                ["opt-out --everywhere"]),
        Command("opt-in", "memory_admin", FOR_PEOPLE, "undo your opt-out", ["opt-in"]),
    ],
    "Tasks and the gate": [
        Command("task", "", BY_EFFECTS, "plan work, record progress, and resume it anywhere",
                [_START, "task step done 1", "task resume retries"]),
        Command("task start", "tasks", BY_EFFECTS, "make a task, and make it this worktree's current one",
                [_START], switches_task=True),
        Command("task resume", "tasks", BY_EFFECTS, "make a task current, and say where it stands",
                ["task resume retries"], switches_task=True),
        Command("task list", "tasks", BY_EFFECTS, "list the open tasks",
                ["task list --ready"], only_records=True),
        Command("task show", "tasks", BY_EFFECTS, "show a task", ["task show retries"], only_records=True),
        Command("task edit", "tasks", BY_EFFECTS, "change a task",
                ['task edit --step "Log each retry" --reason "Asked for in review"']),
        Command("task step", "tasks", BY_EFFECTS, "begin, finish or reset a step",
                ["task step begin 1", 'task step done 1 --note "The delay doubles each time"'],
                only_records=True),
        Command("task decide", "tasks", BY_EFFECTS, "record a decision",
                ['task decide "Never block the worker" --forbid "time\\.sleep"'], only_records=True),
        Command("task ask", "tasks", BY_EFFECTS, "record an open question",
                ['task ask "Are refunds retried too?"'], only_records=True),
        Command("task answer", "tasks", BY_EFFECTS, "answer an open question",
                ['task answer 1 "Only charges"'], only_records=True),
        Command("task evidence", "tasks", BY_EFFECTS, "record how a criterion is met",
                ["task evidence 1 --check unit"], only_records=True),
        Command("task drop", "tasks", BY_EFFECTS, "withdraw a step, criterion, decision or question",
                ['task drop step 2 --reason "The client already does this"']),
        Command("task check", "tasks", BY_EFFECTS,
                "run the required checks and record the results; exit 1 if one fails",
                ["task check", "task check unit"]),
        Command("task checkpoint", "tasks", BY_EFFECTS, "record where the work stands",
                ['task checkpoint "The backoff works; its tests are next"'], only_records=True),
        Command("task anchor", "tasks", BY_EFFECTS, "accept what the task relies on as it is now",
                ['task anchor --reason "The schema only gained a column"']),
        Command("task done", "tasks", BY_EFFECTS, "finish a task; exit 1 if it has drifted",
                ["task done"], switches_task=True),
        Command("task reopen", "tasks", BY_EFFECTS, "make a finished task open and current again",
                ["task reopen retries"], switches_task=True),
        Command("task leave", "tasks", BY_EFFECTS, "have no current task",
                ["task leave"], switches_task=True),
        Command("task forget", "tasks", FOR_PEOPLE,
                "erase a task, or its earlier wordings and notes, in every clone",
                ["task forget retries", "task forget retries --history --purge"]),
        Command("task log", "tasks", BY_EFFECTS, "list who changed a task, and why",
                ["task log retries"], only_records=True),
        Command("task plan", "tasks", BY_EFFECTS, "write the plan for a later job, and print its digest",
                ["task plan --output plan.json"], default_output="plan.json"),
        Command("task handoff", "tasks", BY_EFFECTS, "write the task for another surface",
                ['task handoff --to cloud --note "Step 2 is half done"'],
                default_output="context-handoff.json"),
        Command("task load", "tasks", BY_EFFECTS,
                "load a plan or hand-off; exit 1 if the plan no longer fits",
                ["task load context-handoff.json", "task load plan.json --expect DIGEST"],
                switches_task=True),
        Command("task publish", "tasks", NEEDS_RULE, "keep the task's section of its pull request current",
                ["task publish"]),
        Command("task trailer", "tasks", BY_EFFECTS,
                "print or add the lines that link a commit to the task",
                ["task trailer .git/COMMIT_EDITMSG"]),
        Command("drift", "tasks", HARMLESS, "find where the work has left its task; exit 1 if it has",
                ["drift", "drift --final --offline"]),
        Command("gate", "", NEEDS_RULE, "check actions against the contract, and answer what it asks",
                ["gate requests", "gate approve 5c2e"]),
        Command("gate check", "gate", NEEDS_RULE, "decide one call; exit 0 to allow, 1 to deny, 3 to ask",
                ["""gate check shell --args '{"command": "git push"}' --dry-run"""]),
        Command("gate exec", "gate", NEEDS_RULE, "run a command in the sandbox, if it is allowed",
                ["gate exec -- pytest -q"]),
        Command("gate proxy", "gate", FOR_PEOPLE,
                "stand in front of a stdio MCP server, and decide each call",
                ["gate proxy --name billing -- python billing_server.py"]),
        Command("gate requests", "gate", HARMLESS, "list the calls that wait for a person",
                ["gate requests --all"]),
        Command("gate approve", "gate", FOR_PEOPLE, "let a call pass once, or such calls from now on",
                ["gate approve 5c2e", "gate approve 5c2e --always"]),
        Command("gate refuse", "gate", FOR_PEOPLE, "deny a call that was asked about", ["gate refuse 5c2e"]),
        Command("gate rules", "gate", FOR_PEOPLE, "list the rules that your approvals have added",
                ["gate rules"]),
        Command("gate revoke", "gate", FOR_PEOPLE, "remove rules that your approvals have added",
                ["gate revoke 9b1f"]),
        Command("gate status", "gate", HARMLESS, "show what is pinned, and how this worktree differs",
                ["gate status"]),
        Command("gate accept", "gate", FOR_PEOPLE,
                "pin this worktree's contract, and accept its task's scope",
                ["gate accept", "gate accept --scope-only"]),
        Command("gate token", "gate", FOR_PEOPLE, "make the secret by which an agent proves its name",
                ["gate token reviewer"]),
        Command("gate log", "gate", HARMLESS, "list the decisions made",
                ["gate log --decision deny --last 20"]),
        Command("gate test", "gate", HARMLESS, "try the examples in the contract; exit 1 if one fails",
                ["gate test"]),
        Command("gate upgrade", "contracts", HARMLESS,
                "offer an older contract the guards and the starter's other changes, as a diff",
                ["gate upgrade", "gate upgrade --write"], persons_option="--write"),
        Command("gate inventory", "gate", HARMLESS,
                "list the actions seen or offered, and draft the rules that they lack",
                ["gate inventory --draft"]),
        Command("gate catalog", "gate", HARMLESS, "list the common tools and the guards' rules that ship",
                ["gate catalog git", "gate catalog databases"]),
        Command("ci", "", NEEDS_RULE, "check pull requests, memories and plans in a workflow",
                ["ci drift", "ci memories"]),
        Command("ci setup", "ci", NEEDS_RULE, "fetch the shared memory and tasks",
                ["ci setup"], uses_remote=True),
        Command("ci drift", "ci", NEEDS_RULE,
                "check a pull request against its task; exit 1 if it has drifted",
                ["ci drift"]),
        Command("ci memories", "ci", NEEDS_RULE, "annotate the code of stale memories", ["ci memories"]),
        Command("ci recheck", "ci", NEEDS_RULE,
                "list stale, conflicting and expiring memories, and open tasks",
                ["ci recheck", "ci recheck --with claude --max-tokens 100000"], paid_option="--with"),
        Command("ci plan", "ci", NEEDS_RULE, "write a task's plan, and give its digest as an output",
                ["ci plan --task retries"]),
        Command("ci load", "ci", NEEDS_RULE, "load that plan in a later job; exit 1 if it no longer fits",
                ["ci load --expect DIGEST"], switches_task=True),
        Command("ci locate", "ci", NEEDS_RULE, "give the key and path of a cache memory, for actions/cache",
                ["ci locate default --kind cache"]),
        Command("ci restore", "ci", NEEDS_RULE, "restore folder stores",
                [f"ci restore {_STORE}"], uses_remote=True),
        Command("ci save", "ci", NEEDS_RULE, "save folder stores", [f"ci save {_STORE}"], uses_remote=True),
        Command("ci evidence", "ci", NEEDS_RULE,
                "run the task's checks and write the evidence; exit 1 if it has drifted",
                ["ci evidence"]),
    ],
    "Work state": [
        Command("queue", "", HARMLESS_UNLESS_SHARED, "work through many items, across runs and machines",
                ["queue add sizes a.py b.py", "queue run sizes -- wc -c {}"]),
        Command("queue add", "queues", HARMLESS_UNLESS_SHARED, "add the items that the queue has never held",
                ["queue add sizes a.py b.py", "queue add sizes --file paths.txt"]),
        Command("queue run", "queues", HARMLESS_UNLESS_SHARED,
                "run a command for each item; exit 1 if the queue has errors",
                ["queue run sizes --jobs 4 --time-budget 50m -- wc -c {}"]),
        Command("queue claim", "queues", HARMLESS_UNLESS_SHARED, "lease the next items",
                ["queue claim sizes --lease 30m --shared"]),
        Command("queue done", "queues", HARMLESS_UNLESS_SHARED,
                "record an item as done; exit 1 if the lease has passed on",
                ["queue done sizes a.py --token TOKEN"]),
        Command("queue fail", "queues", HARMLESS_UNLESS_SHARED, "record a failed attempt",
                ['queue fail sizes a.py --token TOKEN --error "It timed out"']),
        Command("queue extend", "queues", HARMLESS_UNLESS_SHARED, "keep a lease for longer",
                ["queue extend sizes a.py --token TOKEN --lease 1h"]),
        Command("queue release", "queues", HARMLESS_UNLESS_SHARED,
                "give an item back, at no cost of an attempt",
                ["queue release sizes a.py --token TOKEN"]),
        Command("queue retry", "queues", HARMLESS_UNLESS_SHARED, "put the errors back to do",
                ["queue retry sizes"]),
        Command("queue forget", "queues", FOR_PEOPLE, "erase some items, or a whole queue, in every clone",
                ["queue forget sizes a.py", "queue forget sizes"]),
        Command("queue status", "queues", HARMLESS_UNLESS_SHARED, "list every item with its state",
                ["queue status sizes"]),
        Command("queue report", "queues", HARMLESS_UNLESS_SHARED,
                "show the counts and errors; exit 1 unless all is done",
                ["queue report sizes"]),
        Command("queue list", "queues", HARMLESS_UNLESS_SHARED, "list the queues", ["queue list"]),
        Command("state", "", HARMLESS_UNLESS_SHARED, "keep checkpoints and counters between runs",
                ["state set cursor 120", "state get cursor"]),
        Command("state get", "state", HARMLESS_UNLESS_SHARED, "print a checkpoint's value",
                ["state get cursor"]),
        Command("state set", "state", HARMLESS_UNLESS_SHARED,
                "store a JSON value; exit 1 if --if-version does not match",
                ["""state set cursor '{"page": 3}' --if-version 2"""]),
        Command("state add", "state", HARMLESS_UNLESS_SHARED, "add to a counter",
                ["state add runs --shared"]),
        Command("state forget", "state", FOR_PEOPLE,
                "erase a checkpoint and all its earlier values, in every clone",
                ["state forget cursor"]),
        Command("state log", "state", HARMLESS_UNLESS_SHARED, "list a checkpoint's writes",
                ["state log cursor --last 5"]),
        Command("state list", "state", HARMLESS_UNLESS_SHARED, "list the checkpoints", ["state list"]),
        Command("cache", "", NEEDS_RULE, "keep a command's result for a time to live",
                ["cache run --ttl 10m -- git shortlog --summary --all"]),
        Command("cache run", "cache", HARMLESS, "run a command, or print what it printed last time",
                ["cache run --ttl 10m -- git shortlog --summary --all"]),
        Command("cache get", "cache", HARMLESS, "print what is cached under a key; exit 1 if nothing is",
                ["cache get note"]),
        Command("cache set", "cache", HARMLESS, "cache some text under a key",
                ['cache set note "main was green" --ttl 30m']),
        Command("cache clear", "cache", HARMLESS, "remove one result, or all", ["cache clear note"]),
        Command("series", "", NEEDS_RULE, "record numbers over time, and see their trend",
                ["series add coverage 91.5", "series trend coverage"]),
        Command("series add", "series", HARMLESS, "add a point",
                ["series add coverage 91.5 --at 2030-01-31"]),
        Command("series import", "series", HARMLESS, "add the points of a CSV or JSON Lines file",
                ["series import coverage history.csv --column percent"]),
        Command("series export", "series", HARMLESS, "print a series as CSV or JSON Lines",
                ["series export coverage > coverage.csv"]),
        Command("series list", "series", HARMLESS, "list the series", ["series list"]),
        Command("series trend", "series", HARMLESS, "show moving averages, and the direction of change",
                ["series trend coverage --window 7d"]),
        Command("series chart", "series", HARMLESS, "draw a series, in the terminal or as SVG",
                ["series chart coverage --svg > coverage.svg"]),
        Command("series remove", "series", FOR_PEOPLE, "erase a wrong point, in every clone",
                ["series remove coverage --at 2030-01-31"]),
        Command("series rotate", "series", NEEDS_RULE, "drop old points for good, by age or count",
                ["series rotate coverage --older-than 90d"]),
        Command("folder", "", NEEDS_RULE,
                "keep a folder of files between runs: on a branch, in a cache or in a comment",
                [f"folder restore {_STORE}", f"folder save {_STORE}"]),
        Command("folder restore", "folders", NEEDS_RULE, "bring a store's files into its folder",
                [f"folder restore {_STORE}"], uses_remote=True),
        Command("folder save", "folders", NEEDS_RULE, "merge a folder's changes into its store",
                [f"folder save {_STORE}"], uses_remote=True),
        Command("folder list", "folders", HARMLESS,
                "show a workflow's stores, with their folders, branches and keys",
                ["folder list --workflow .github/workflows/triage.md"]),
    ],
    "Managed sessions": [
        Command("session", "", NEEDS_RULE, "run an agent for hours: it compacts, clears and survives a crash",
                ["session start night --backend claude", 'session send night "Fix the flaky tests" --wait']),
        Command("session start", "sessions", NEEDS_RULE, "make a session, and start its agent",
                ["session start night --backend claude"]),
        Command("session send", "sessions", NEEDS_RULE, "queue a prompt",
                ['session send night "Fix the flaky tests" --wait']),
        Command("session compact", "sessions", NEEDS_RULE,
                "queue a compaction, which keeps a summary and the task",
                ['session compact night --keep "which tests are still flaky"']),
        Command("session clear", "sessions", NEEDS_RULE, "queue a clear, which keeps no history",
                ["session clear night --wait"]),
        Command("session whisper", "sessions", NEEDS_RULE, "correct the agent, ahead of the queue",
                ['session whisper night "Leave the billing tests alone"']),
        Command("session status", "sessions", HARMLESS, "say where a session stands",
                ["session status night"]),
        Command("session list", "sessions", HARMLESS, "list the sessions", ["session list"]),
        Command("session log", "sessions", HARMLESS, "show or follow what a session does",
                ["session log night --last 20 --follow"]),
        Command("session stop", "sessions", NEEDS_RULE,
                "end a session's processes, and keep its queue and conversation",
                ["session stop night"]),
        Command("session resume", "sessions", NEEDS_RULE, "carry on after a stop, pause or crash",
                ["session resume night"], needs_approval=True),
        Command("session delete", "sessions", NEEDS_RULE, "stop a session, and remove all that it kept",
                ["session delete night"], needs_approval=True),
    ],
    "Other": [
        Command("demo", "demo", NEEDS_RULE, "see it work, in a scratch repository", ["demo"]),
        Command("completion", "completion", HARMLESS, "print the completion script for bash, zsh or fish",
                ["completion bash", "completion fish > ~/.config/fish/completions/stilltrue.fish"]),
        Command("mcp", "mcp", NEEDS_RULE, "serve memory to an agent, over standard input and output",
                ["mcp", "mcp --tools memory --tools queues"]),
        Command("hook", "hook", FOR_PEOPLE, "answer a host's hook; the payload is on standard input",
                ["hook claude session-start < payload.json"]),
    ],
}
# fmt: on
COMMANDS = {command.name: command for commands in TOPICS.values() for command in commands}
"""Every command, group and subcommand, by its full name."""
GROUPS = tuple(name for name, command in COMMANDS.items() if not command.module)


def subcommands(group: str) -> dict[str, Command]:
    """Return a group's commands by their last word. The group "" is the top level."""
    found = {}
    for name, command in COMMANDS.items():
        parent, _, word = name.rpartition(" ")
        if parent == group:
            found[word] = command
    return found
