"""Defines `stilltrue mcp`, which runs the MCP server."""

import os

from stilltrue import acting, mcp
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.mcp import process


def mcp_(parser: Parser) -> Run:
    parser.option(
        "--agent", "NAME", "act as this agent (default: STILLTRUE_AGENT, or else the client's name)"
    )
    parser.repeated("--tools", "GROUP", f"serve this group, not the default ones: {', '.join(mcp.GROUPS)}")
    parser.option("--folder", "FOLDER", "serve the repository of this folder (default: the current one)")

    def run(args: Args) -> None:
        # An editor with no folder open leaves its placeholder as it is.
        if args.folder and not args.folder.startswith("${"):
            os.chdir(args.folder)
        # A blank name would mean a person, who may do more than an agent.
        agent = args.agent.strip() or os.environ.get(acting.NAMED, "").strip()
        process.serve(mcp.tools(args.tools or ()), agent)

    return run
