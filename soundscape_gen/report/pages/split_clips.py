"""The clips of a split as its page needs them: each key, with its plan and stems where the split has them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from soundscape_gen.formats.key import Key
from soundscape_gen.formats.plan import Plan
from soundscape_gen.split.keys import SplitReader
from soundscape_gen.split.layout import Layout


@dataclass(frozen=True)
class SplitClip:
    key: Key
    plan: Plan | None
    # Each stem's file, with the numbers of the events in it.
    stems: Mapping[str, list[int]]

    @property
    def layers(self) -> list[str]:
        """Only a plan tells ambience from other sound events."""
        return [e.layer for e in self.plan.events] if self.plan else [e.type for e in self.key.events]

    @property
    def foreground_snr_db(self) -> list[float]:
        if not self.plan or not self.plan.measured:
            return []
        pairs = zip(self.plan.events, self.plan.measured.snr_db, strict=True)
        return [snr_db for event, snr_db in pairs if not event.is_bed]

    def overlap(self, only: str | None = None) -> float:
        """Of the time in which an event sounds, the share in which another does too."""
        events = [event for event in self.key.events if only in (None, event.type)]
        edges = sorted([(e.start_time, 1) for e in events] + [(e.end_time, -1) for e in events])
        sounding = shared = before = 0.0
        depth = 0
        for time, step in edges:
            sounding += (time - before) * (depth > 0)
            shared += (time - before) * (depth > 1)
            before, depth = time, depth + step
        return shared / sounding if sounding else 0.0


def read_clips(folder: Path, layout: Layout) -> Iterator[SplitClip]:
    for key, plan in SplitReader.open(folder).keys_with_plans():
        yield SplitClip(key, plan, layout.stems(plan) if plan else {})
