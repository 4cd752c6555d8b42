"""Makes a person's yes last, as rules of their own for what no rule of the contract covers.

`programs` and `places` give each such thing its narrowest sensible rule, and `pushes`, `forge` and `remote`
do so for the commands that reach another machine. A rule covers just the things that get the same rule, so
nothing else has to match them. `coverage` applies the rules to a call, and works out those that it lacks.
`proposals` suggests the ones that keep being needed for the contract.
"""

from stilltrue.errors import InputError


class NoSafeRuleError(InputError):
    """Any rule for this would allow much more than the person has seen. The message says why."""
