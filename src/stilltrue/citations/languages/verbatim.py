"""Reads the formats in which all white space is data, such as CSV. Each line is one token."""

from stilltrue.citations.parsing.stream import ITEM, Stream, Views


def read(text: str) -> Views:
    stream = Stream()
    for number, line in enumerate(text.split("\n"), 1):
        if line:
            stream.add(ITEM, number)
            stream.add(line, number)
            stream.close()
    return Views({"code": stream})
