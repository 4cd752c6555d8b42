"""Loading YAML 1.2, with duplicate keys refused."""

import re


def load(text: str) -> object:
    """Raises ValueError, with a message of one line."""
    import yaml_rs

    # The parser overflows its stack on deeply nested blocks, which would end the process.
    if re.search(r"[?:-](?:[ \t]+[?:-]){100}|\n[ \t]{200}", text):
        raise ValueError("it is nested too deeply")
    try:
        return yaml_rs.loads(text, parse_datetime=False)
    except (ValueError, TypeError) as error:
        first, *rest = str(error).strip().splitlines()
        raise ValueError(f"{first}: {rest[-1].strip()}" if rest else first) from None
