"""Where a score was lost: by cause, and by an event's group."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.scoring.groups import BREAKDOWNS, UNKNOWN, Groups, GroupSums
from soundscape_gen.scoring.intervals import Floats
from soundscape_gen.scoring.reward import LOSSES, ClipResult
from soundscape_gen.scoring.skill.matching import CAUSES

FLOOD_RATIO = 3
# Languages whose shares of captioned speech are further apart than this get a warning.
CAPTION_SHARE_GAP = 0.05
# So many events, given and left out, show what a system doesn't attempt.
_ENOUGH_EVENTS = 10
HEADINGS = {
    "skill_lost": "Where skill was lost (the parts add up to 1 - skill)",
    "lost": "Where the Reward was lost (the parts add up to 1 - reward)",
    "key_events": "events",
    "predicted_events": "predicted",
    "balanced_reward": "balanced",
    "voice_caption_share": "voice captions",
}


class Diagnosis:
    def __init__(self) -> None:
        # Events, those with a caption, score, then each of LOSSES.
        self._sums = GroupSums()
        self._predicted: Counter[str] = Counter()
        self._key_events = 0
        self._skill_lost = dict.fromkeys(CAUSES, 0.0)
        # The types of the key events that `skill` matched.
        self._heard: set[str] = set()
        # How many predicted turns have words, a caption, and a speaker.
        self._transcribed = self._described = self._attributed = 0

    def add(self, result: ClipResult, groups: Sequence[Groups]) -> None:
        self._predicted.update(
            event.type if event.type in EVENT_TYPES else UNKNOWN for event in result.predicted
        )
        self._key_events += len(result.matches)
        for match, its_groups in zip(result.matches, groups, strict=True):
            self._sums.add(its_groups, (1.0, bool(match.key.caption), match.score, *match.losses))
        for cause, lost in result.skill.lost().items():
            self._skill_lost[cause] += lost
        self._heard.update([result.clip.events[index].type for index in result.skill.matches])
        for event in result.predicted:
            if event.type == "speech":
                self._transcribed += bool(event.transcription)
                self._described += bool(event.emotion or event.speaking_style)
                self._attributed += bool(event.speaker_id)

    def counts(self) -> dict[str, int]:
        return {"key_events": self._key_events, "predicted_events": self._predicted.total()}

    def breakdowns(
        self, further: Iterable[str], skills: Callable[[str], Mapping[str, float | None]], terms: Floats
    ) -> dict[str, dict[str, Any]]:
        """The usual breakdowns and the `further` ones.

        `skills` gives a breakdown's `skill` by group. `terms` are its numerator and denominator by clip.
        """
        beyond_chance = float(terms[:, 1].sum())
        tables = {
            "skill_lost": {
                cause: lost / beyond_chance if beyond_chance > 0 else None
                for cause, lost in self._skill_lost.items()
            },
            "lost": _row(sums[kind] for kind, sums in self._sums.of("by_type").items())["lost"],
        }
        for name in (*BREAKDOWNS, *further):
            groups, skill = self._sums.of(name), skills(name)
            if groups or (name in BREAKDOWNS and name != "by_snr_db"):
                tables[name] = {
                    group: _row(sums.values(), skill[group], name == "by_language")
                    for group, sums in groups.items()
                }
        for kind, row in tables["by_type"].items():
            keys, predicted = row["key_events"], self._predicted[kind]
            row["predicted_events"] = predicted
            row["balanced_reward"] = 2 * row["reward"] * keys / (keys + predicted)
        return tables

    def warnings(self) -> list[str]:
        found = []
        keys, predicted = self.counts().values()
        if predicted > FLOOD_RATIO * keys:
            found.append(
                f"{predicted:,} predicted events for {keys:,} key events: extra guesses inflate Reward, and "
                "events cut finely lower both it and balanced_reward. Judge by skill."
            )
        shares = {
            name: sums["speech"][1] / sums["speech"][0] for name, sums in self._sums.of("by_language").items()
        }
        if shares and max(shares.values()) - min(shares.values()) > CAPTION_SHARE_GAP:
            listed = ", ".join(f"{language} {share:.0%}" for language, share in shares.items())
            found.append(
                f"The share of speech with a voice caption differs by language ({listed}). Speech without "
                "one is scored on its words alone, so scores are not comparable between these languages."
            )
        return [*self._partial_job(), *found]

    def _partial_job(self) -> Iterator[str]:
        keys = {kind: sums[kind] for kind, sums in self._sums.of("by_type").items()}
        tried = [kind for kind in keys if self._predicted[kind] or kind in self._heard]
        absent = {kind: int(sums[0]) for kind, sums in keys.items() if kind not in tried}
        lacks, options = [], []
        if min(sum(absent.values()), sum(self._predicted[kind] for kind in tried)) >= _ENOUGH_EVENTS:
            share = f"{sum(absent.values()):,} of {self._key_events:,} key events"
            lacks.append(f"no {', no '.join(absent)} ({share})")
            options.append(f"--types {','.join(tried)}")
        if "speech" in keys and self._transcribed >= _ENOUGH_EVENTS and not self._described:
            unattributed = self._skill_lost["speakers"] > 0 and not self._attributed
            if keys["speech"][1] or unattributed:
                lacks.append("no voice captions or speakers" if unattributed else "no voice captions")
                options.append("--words-only")
        if options:
            yield (
                f"The predictions have {', and '.join(lacks)}. "
                f"To score only what the system attempts, add {' '.join(options)}."
            )


def _row(
    members: Iterable[Sequence[float]], skill: float | None = None, with_caption_share: bool = False
) -> dict[str, Any]:
    events, captioned, score, *losses = np.sum(list(members), axis=0).tolist()
    lost = {name: loss / events for name, loss in zip(LOSSES, losses, strict=True)}
    share = {"voice_caption_share": captioned / events} if with_caption_share else {}
    return {"key_events": int(events), "skill": skill, "reward": score / events, "lost": lost, **share}
