"""Defines `stilltrue ui`, which serves the review page."""

import sys
import threading
import webbrowser
from contextlib import suppress

from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.web import Server


def ui_(parser: Parser) -> Run:
    parser.add_argument("--port", metavar="N", type=int, default=0, help="(default: any that is free)")
    parser.switch("--open", "open the link in your browser; other users of this machine may see it in 'ps'")

    def run(args: Args) -> None:
        with Server(".", args.port) as server, suppress(KeyboardInterrupt):
            print(server.link)
            sys.stdout.flush()
            printing.say("Whoever has this link acts as you. Press Ctrl-C to stop.")
            if args.open:
                # Some browsers do not return until they are closed.
                threading.Thread(target=_open, args=(server.link,), daemon=True).start()
            server.serve_forever()

    return run


def _open(link: str) -> None:
    if not webbrowser.open(link):
        printing.error("found no browser to start; open the link yourself")
