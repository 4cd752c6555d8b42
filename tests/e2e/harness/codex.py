import json

from .host import Host
from .isolation import URL
from .script import AGENT_ID, Call, Compact

SETTINGS = """\
model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "workspace-write"
model_auto_compact_token_limit = 100000
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
# Two sandboxes at once would race to make and remove placeholders in /tmp.
sandbox_workspace_write.exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"

[projects.{project}]
trust_level = "trusted"
"""


class Codex(Host):
    name = "codex"
    program = ".bin/codex"
    full_window = 110_000
    waits_for_server = ("-c", "mcp_servers.stilltrue.required=true")

    def prepare(self):
        (self.home / ".codex").mkdir(exist_ok=True)
        settings = SETTINGS.format(url=URL, project=json.dumps(str(self.project)))
        path = self.home / ".codex/config.toml"
        servers = path.read_text().partition("[mcp_servers.stilltrue]")[1:] if path.exists() else ()
        path.write_text(settings + "".join(servers))

    def environment(self):
        return {"SCRIPTED_KEY": "dummy"}

    def arguments(self, prompt, resume):
        return ["exec", "--dangerously-bypass-hook-trust", *(["resume", "--last"] if resume else []), prompt]

    def compact(self):
        """Takes a turn of its own, which fills the window."""
        return self.run("Carry on", Compact(), resume=True)

    def name_in_hooks(self, tool):
        """A hook sees a namespace run into the tool's name, but for three that only group tools."""
        space, _, name = tool.rpartition("__")
        if space.startswith("mcp__"):
            return tool
        if space in ("goals", "message_user", "permissions"):
            return name
        return "Bash" if tool == "exec_command" else space + name

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def read(self, path):
        return self.shell(f"cat {path}")

    def read_lines(self, path, first, last):
        return self.shell(f"sed -n '{first},{last}p' {path}")

    def edit(self, path, old, new):
        lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
        patch = ["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"]
        return Call("apply_patch", "\n".join(patch))

    def mcp(self, tool, arguments):
        return Call(tool, arguments, namespace="mcp__stilltrue")

    def delegate(self, prompt):
        return [
            Call("spawn_agent", {"message": prompt}, namespace="multi_agent_v1"),
            Call("wait_agent", {"targets": [AGENT_ID], "timeout_ms": 120_000}, namespace="multi_agent_v1"),
        ]
