"""What was wrong with a corpus or a set of predictions, and what was repaired."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from soundscape_gen.errors import InputError, counted

LISTED_PER_KIND = 1_000
_WARNED_PER_KIND = 5


@dataclass(frozen=True)
class Problem:
    kind: str
    # A `Place`, if it is in a file that was read.
    where: str
    message: str

    def __str__(self) -> str:
        return f"{self.where}: {self.message}"

    def to_dict(self) -> dict[str, str]:
        """With plain text for its place, since YAML and the like refuse a subclass of str."""
        return {"kind": self.kind, "where": str(self.where), "message": self.message}


OnFault = Callable[[Problem], None]


def refuse(fault: Problem) -> None:
    """The usual `OnFault`: a broken key would make every score wrong."""
    raise InputError(fault.where, fault.message)


@dataclass(frozen=True)
class Findings:
    """What a check of a corpus found. A note is no fault."""

    faults: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.faults

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(self.faults + other.faults, self.notes + other.notes)


class RefusedError(Exception):
    """A whole reply can't be used, and scores 0."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message


@dataclass
class ProblemLog:
    """It counts everything and keeps the first of each kind, so a million bad replies fit in memory."""

    repairs: Counter[str] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)

    def add(self, kind: str, where: str, message: str) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= LISTED_PER_KIND:
            self.problems.append(Problem(kind, where, message))

    def warnings(self, unless: tuple[str, ...] = ()) -> list[str]:
        lines = []
        for kind, count in self.counts.items():
            if kind not in unless:
                own = [str(problem) for problem in self.problems if problem.kind == kind]
                lines += own[:_WARNED_PER_KIND]
                if count > _WARNED_PER_KIND:
                    more = counted(count - _WARNED_PER_KIND, "more problem")
                    lines.append(
                        f'{more} of the kind {kind}: see "problems" in the output of `score --json`.'
                    )
        return lines


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
