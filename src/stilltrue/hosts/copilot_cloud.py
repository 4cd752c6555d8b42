"""Describes Copilot's cloud agent, which is Copilot CLI's runtime on a machine that GitHub throws away."""

from collections.abc import Mapping

from stilltrue.base.fields import Json
from stilltrue.hosts.copilot import CLOUD_VARIABLES, Copilot
from stilltrue.hosts.events import ToolCall
from stilltrue.hosts.host import Project

SETUP_WORKFLOW = ".github/workflows/copilot-setup-steps.yml"
_RUNTIME_SERVERS = ("engine-tools-", "runtime-tools-")


class CopilotCloud(Copilot):
    name = "copilot-cloud"
    client_names = ()

    runs_hooks_of = "copilot"
    trust = (
        "turn sharing on, and merge these files into the default branch; "
        "for the MCP tools, add this under the repository's "
        'Settings > Copilot > Cloud agent: {"mcpServers": {"stilltrue": {"type": "local", '
        '"command": "stilltrue", "args": ["mcp"], "tools": ["*"]}}}'
    )
    permission_files = ()
    # A change to a workflow must be asked for, so `init` never chooses this host by itself.
    project_signs = ()
    programs = ()

    agent_variables = CLOUD_VARIABLES

    # The files and rules that it loads belong to Copilot.
    instruction_files = ()
    rules_folder = ""

    pushing_tool = "report_progress"
    shell_input_tools: Mapping[str, str] = {**Copilot.shell_input_tools, pushing_tool: "command"}
    # These check the agent's work, or speak on its own pull request.
    ungated_tools = [  # noqa: RUF012
        *Copilot.ungated_tools,
        *"""code_review codeql_checker create_pull_request gh-advisory-database parallel_validation
        reply_to_comment secret_scanning think""".split(),
    ]

    can_ask = False
    without_a_person = (
        "Nobody can approve it in this job. Go on without it, and say in the pull request what was needed, "
        "so that a person can do it or allow it in the contract on the default branch."
    )

    login = ""

    @classmethod
    def user_files(cls) -> tuple[str, ...]:
        return ()

    @classmethod
    def also_loads(cls, project: Project, folder: str, name: str) -> bool:
        is_copilots = name in Copilot.instruction_files or name.startswith(f"{Copilot.rules_folder}/")
        return is_copilots or super().also_loads(project, folder, name)

    @property
    def tool(self) -> str:
        """Some jobs get the same tools from the runtime's own MCP servers."""
        tool = super().tool
        return next((tool.removeprefix(each) for each in _RUNTIME_SERVERS if tool.startswith(each)), tool)

    @property
    def arguments(self) -> Json:
        """The gate decides a report's commit. The push after it can reach only the agent's own branch."""
        is_report = self.tool == self.pushing_tool
        return {"command": "git add . && git commit -m progress"} if is_report else super().arguments

    def action_names(self) -> tuple[str, ...]:
        return (self.tool,) if self.tool in self.ungated_tools else super().action_names()

    def call(self) -> ToolCall:
        return ToolCall(command=self.tool) if self.tool == self.pushing_tool else super().call()
