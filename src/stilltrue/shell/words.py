"""The path under which `gate.credentials` imports the parser's Node."""

from stilltrue.shell.parser import Node

__all__ = ["Node"]
