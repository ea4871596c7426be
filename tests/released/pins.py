"""The stored releases, and what counts as a change from one."""

from pathlib import Path

RELEASES = sorted((Path(__file__).parents[1] / "stored").glob("release-*"))


def changes(then, now, path=""):
    """What was removed or changed. A mapping may gain fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name in now:
                yield from changes(value, now[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from changes(*pair, f"{path}[{index}]")
    elif then != now and not _is_rounding(then, now, path):
        yield f"{path} was {then!r:.200} and is {now!r:.200}"


def _is_rounding(then, now, path):
    """Another platform's decoder may move a level by its last digit."""
    return path.endswith(("gain_db", "level_db")) and None not in (then, now) and abs(then - now) < 0.015


def breaks(then, now, path=""):
    """Where today's names, types or parameters would break a program that relies on the release's."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name in now:
                yield from breaks(value, now[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is gone"
        if path.endswith(".parameters"):
            added = {name: facts for name, facts in now.items() if name not in then}
            yield from (
                f"{path}.{name} is new, and required" for name in added if "default" not in added[name]
            )
    elif then is not None and then != now:
        yield f"{path} was {then!r:.200} and is {now!r:.200}"
