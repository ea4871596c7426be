"""Which type of event a bare class name has: "cough" is a burst in one split and a sound event in another.

It is settled for a whole split. Taken from each clip's own key, it would tell a prediction what is there.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from soundscape_gen.formats.key import Key
from soundscape_gen.formats.words import plain_words

# It takes a `class_name`, and gives None for one that the split doesn't have.
TypeOf = Callable[[str], str | None]


def class_name(label: str) -> str:
    return " ".join(plain_words(label))


def class_types(keys: Iterable[Key], planned: Mapping[str, Sequence[str | None]]) -> dict[str, str]:
    """The commonest type of each class, burst and caption. `planned` has each clip's classes, if known."""
    labels: Counter[tuple[str, str]] = Counter()
    for key in keys:
        for event in key.events:
            given = event.vocal_burst, event.description, event.extra.get("class")
            labels.update((label, event.type) for label in given if isinstance(label, str))
        pairs = zip(planned.get(key.clip_id, ()), key.events, strict=False)
        labels.update((label, event.type) for label, event in pairs if label)
    names: Counter[tuple[str, str]] = Counter()
    for (label, kind), count in labels.items():
        names[class_name(label), kind] += count
    return {name: kind for name, kind in sorted(names, key=lambda pair: (names[pair], pair)) if name}
