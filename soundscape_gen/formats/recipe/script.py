"""The `script` section: clips whose events are listed, not drawn."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from soundscape_gen.formats.recipe.distribution import Distribution, Within
from soundscape_gen.formats.recipe.section import MAX_CLIP_S, MAX_EVENTS, Section, setting
from soundscape_gen.formats.recipe.sources import Filter


class ScriptEvent(Section):
    """What it leaves open is drawn."""

    source: str | None = setting(None, "The piece's id.")
    layer: Literal["speech", "vocal_burst", "sound_event", "music", "ambience"] | None = setting(
        None, "In place of `source`: any piece of this layer."
    )
    filter: Filter = setting({}, "Conditions on that piece.")
    start: Annotated[Distribution, Within(0, MAX_CLIP_S)] | None = setting(None, "In seconds.")
    length: Annotated[Distribution, Within(0.05, MAX_CLIP_S)] | None = setting(
        None, "The seconds that a bed lasts, or that a steady sound is cut to."
    )
    level_db: Annotated[Distribution, Within(-40, 20)] | None = setting(None, "By default, its layer's.")
    speaker: str | None = setting(None, "Any name. Events with one name are by one person.")
    distance: Annotated[float, Field(ge=0.2, le=20)] | None = setting(
        None, "Metres from the microphone, for this sound or for all events of its speaker."
    )
    telephone: bool = setting(False, "Its speaker is on a telephone line, throughout the clip.")

    @model_validator(mode="after")
    def _one_piece(self) -> Self:
        if not (self.source or self.layer):
            raise ValueError("give `source`, the id of a piece, or else `layer`")
        if self.source and self.filter:
            raise ValueError("`source` names one piece, so it takes no `filter`")
        return self


class ScriptEntry(Section):
    name: str | None = setting(None, "The `scene_kind` of its plans.", max_length=100)
    duration: Annotated[Distribution, Within(0.5, MAX_CLIP_S)] | None = setting(
        None, "Seconds. By default the recipe's, or longer if the events need it."
    )
    events: list[ScriptEvent] = setting([], "All that the clip holds.", max_length=MAX_EVENTS)
