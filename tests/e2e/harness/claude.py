from .host import Host
from .isolation import URL
from .script import Call


class Claude(Host):
    name = "claude"
    program = "@anthropic-ai/claude-code-linux-*/claude"
    full_window = 190_000
    bypasses_permissions = False
    server = "mcp__stilltrue"

    def environment(self):
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Without a stated window, a reported token count does not make it compact.
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW": "200000",
            # Wait for MCP servers before the first request.
            "MCP_CONNECTION_NONBLOCKING": "false",
            "MCP_CONNECT_TIMEOUT_MS": "60000",
        }

    def arguments(self, prompt, resume):
        mode = "bypassPermissions" if self.bypasses_permissions else "default"
        return [
            *("--allowedTools", f"Bash,Read,Edit,{self.server}", "--permission-mode", mode),
            *("--model", "claude-sonnet-4-5", "-p", prompt),
            *(["--continue"] if resume else []),
        ]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def background(self, command):
        return Call("Bash", {"command": command, "run_in_background": True})

    def read(self, path):
        return Call("Read", {"file_path": path})

    def read_lines(self, path, first, last):
        return Call("Read", {"file_path": path, "offset": first, "limit": last - first + 1})

    def edit(self, path, old, new):
        return Call("Edit", {"file_path": path, "old_string": old, "new_string": new})

    def mcp(self, tool, arguments):
        return Call(f"{self.server}__{tool}", arguments)

    def subagent(self, prompt):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return Call("Agent", task | {"run_in_background": False})
