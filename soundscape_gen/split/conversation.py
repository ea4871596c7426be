"""The manifest's `summary.conversation`: the turn-taking that was asked for, and that of the plans."""

from collections import Counter
from typing import Any

from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.turn_taking import FIGURES, SpokenTurn, TurnCounts, count_turns

_OVERLAP_TOLERANCE = 0.03
_SHARE_TOLERANCE = 0.05


class ConversationTally:
    """Only clips that are conversations count. Where their targets differ, each weighs as its clips do."""

    def __init__(self) -> None:
        self._counts = TurnCounts()
        self._target = dict.fromkeys(FIGURES, 0.0)
        self._talk: Counter[str] = Counter()
        self._talk_target: dict[str, float] = {}

    def add(self, plan: Plan) -> None:
        if not (target := plan.conversation):
            return
        turns = [
            SpokenTurn(event.start_sample, event.end_sample, event.speaker_id or "")
            for event in plan.events
            if event.layer == "speech"
        ]
        counts = count_turns(turns)
        self._counts += counts
        for name in FIGURES:
            self._target[name] += getattr(target, name) * _weight(counts, name)
        if target.talk_share:
            for turn in turns:
                self._talk[turn.speaker] += turn.end - turn.start
            talk = sum(turn.end - turn.start for turn in turns)
            for number, share in enumerate(target.talk_share, start=1):
                speaker = f"speaker_{number}"
                self._talk_target[speaker] = self._talk_target.get(speaker, 0) + share * talk

    def summary(self) -> dict[str, Any] | None:
        """None without a clip of two turns or more, as there is then nothing to measure."""
        if not self._counts.kinds:
            return None
        summary: dict[str, Any] = {
            "target": {name: round(self._target[name] / _weight(self._counts, name), 4) for name in FIGURES},
            "achieved": self._counts.figures(),
        }
        if total := self._talk.total():
            summary["talk_share"] = {
                side: {speaker: round(talk[speaker] / total, 4) for speaker in self._talk_target}
                for side, talk in (("target", self._talk_target), ("achieved", self._talk))
            }
        return summary


def _weight(counts: TurnCounts, figure: str) -> int:
    return counts.talk if figure == "overlap" else counts.kinds.total()


def side_by_side(summary: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Each figure's achieved value and its target, and then each speaker's share of the talk."""
    parts = [summary, *filter(None, [summary.get("talk_share")])]
    return {name: (one["achieved"][name], value) for one in parts for name, value in one["target"].items()}


def missed_targets(summary: dict[str, Any]) -> dict[str, tuple[float, float]]:
    return {
        name: (achieved, target)
        for name, (achieved, target) in side_by_side(summary).items()
        if abs(achieved - target) > (_OVERLAP_TOLERANCE if name == "overlap" else _SHARE_TOLERANCE)
    }
