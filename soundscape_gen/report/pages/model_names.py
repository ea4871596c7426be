"""Short forms of models' names, for places that are too narrow for the whole."""

import re
from collections.abc import Sequence
from itertools import zip_longest

_MOST_CHARACTERS = 18
_PART = re.compile(r"[^\W\d_]{1,12}|\d{1,12}(?:\.\d+)?|.", re.DOTALL)


def short_names(names: Sequence[str]) -> dict[str, str]:
    """A long name keeps its first word, and each word at which it first differs from another name."""
    parts = {name: _PART.findall(name) for name in names}
    short = {name: name for name in names}
    for name, own in parts.items():
        if len(name) > _MOST_CHARACTERS and len(parts) > 1:
            kept = {0, *(_first_difference(own, parts[other]) for other in parts if other != name)}
            # A separator tells the reader nothing, so the word after it stays too.
            kept |= {index + 1 for index in kept if index < len(own) and not own[index].isalnum()}
            short[name] = re.sub("…+", "…", "".join(p if n in kept else "…" for n, p in enumerate(own)))
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def _first_difference(one: list[str], other: list[str]) -> int:
    return next(index for index, (a, b) in enumerate(zip_longest(one, other)) if a != b)
