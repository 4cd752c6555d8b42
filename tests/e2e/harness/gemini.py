from .host import Host, update_json
from .isolation import URL
from .script import Call, Reply


class Gemini(Host):
    name = "gemini"
    program = ".bin/gemini"

    def prepare(self):
        update_json(
            self.home / ".gemini/settings.json",
            security={"auth": {"selectedType": "gemini-api-key"}},
            privacy={"usageStatisticsEnabled": False},
            telemetry={"enabled": False},
            general={"enableAutoUpdate": False},
        )

    def environment(self):
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            # Otherwise it starts twice, the second time with a larger heap.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def arguments(self, prompt, resume):
        return ["-m", "gemini-2.5-pro", "--yolo", "-p", prompt, *(["--resume", "latest"] if resume else [])]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def read_lines(self, path, first, last):
        return Call("read_file", {"file_path": path, "start_line": first, "end_line": last})

    def edit(self, path, old, new):
        change = {"file_path": path, "old_string": old, "new_string": new, "instruction": "Edit"}
        return Call("replace", change)

    def mcp(self, tool, arguments):
        return Call(f"mcp_stilltrue_{tool}", arguments)

    def subagent(self, prompt):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})

    def hand_back(self, text):
        return Reply(call=Call("complete_task", {"result": {"response": text}}))
