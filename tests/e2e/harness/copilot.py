from .host import Host
from .isolation import URL
from .script import Call


class Copilot(Host):
    name = "copilot"
    program = ".bin/copilot"
    full_window = 125_000

    def environment(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "128000",
            # Trusts the folder and, unlike --trust-folder, can be combined with resuming.
            "COPILOT_ALLOW_ALL": "true",
            # It unpacks itself here on its first run.
            "XDG_CACHE_HOME": str(self.cache),
        }

    def arguments(self, prompt, resume):
        return ["--allow-all-tools", "-p", prompt, *(["--continue"] if resume else [])]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run"})

    def background(self, command):
        return Call("bash", {"command": command, "description": "Run", "mode": "async"})

    def read(self, path):
        return Call("view", {"path": path})

    def read_lines(self, path, first, last):
        return Call("view", {"path": path, "view_range": [first, last]})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "old_str": old, "new_str": new})

    def mcp(self, tool, arguments):
        return Call(f"stilltrue-{tool}", arguments)

    def subagent(self, prompt):
        task = {"name": "helper", "description": "Help", "prompt": prompt, "agent_type": "general-purpose"}
        return Call("task", task | {"mode": "sync"})
