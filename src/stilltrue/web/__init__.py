"""Serves `stilltrue ui`, a local page on which a person reviews what agents believe, plan and ask for."""

from stilltrue.web.server import Server

__all__ = ["Server"]
