"""Defines `stilltrue demo`, which prints each step of the demonstration."""

import textwrap

from stilltrue import demo
from stilltrue.cli import printing
from stilltrue.cli.arguments import Args, Parser, Run
from stilltrue.memory import display


def demo_(parser: Parser) -> Run:
    parser.switch("--json", "print what the last recall found, as one JSON document")

    def run(args: Args) -> None:
        steps = list(demo.steps())
        if args.json:
            printing.document(steps[-1].found)
            return
        for number, step in enumerate(steps, 1):
            print(f"{number}. {step.story}\n")
            entries = "".join(map(display.entry, (*step.found.memories, *step.found.withheld)))
            if entries:
                print(textwrap.indent(entries, "   "))
        print('Try it in your own repository: stilltrue remember "A fact" --cite PATH::SYMBOL')

    return run
