"""Reads JSON that may have comments and trailing commas, as editors' settings and some lock files do."""

import json
import re


def loads(text: str) -> object:
    text = re.sub(r"""("(?:[^"\\]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)""", r"\1", text)
    return json.loads(re.sub(r"""("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[]}])""", r"\1", text))
