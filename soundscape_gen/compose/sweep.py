"""Controlled variants: one arranged scene, with a single setting changed and nothing drawn again."""

from dataclasses import replace

from soundscape_gen.compose.acoustics import AcousticModel
from soundscape_gen.compose.arrange import Arrangement, PlacementError
from soundscape_gen.compose.conversation import time_lines
from soundscape_gen.compose.timeline import Placed, Timeline
from soundscape_gen.formats.recipe.schema import Recipe


def with_value(recipe: Recipe, value: float) -> Recipe:
    """The recipe with its swept setting at one value. A swept room or noise is in every clip."""
    assert recipe.sweep
    settings = recipe.written()
    section, key = recipe.sweep.setting.split(".")
    settings[section][key] = value
    if section in ("room", "noise"):
        settings[section]["share"] = 1
    return Recipe.model_validate(settings)


def drawing_value(recipe: Recipe) -> float:
    """Scenes are drawn at the value that masks most, or that makes the conversation longest."""
    assert recipe.sweep
    return (min if recipe.sweep.setting in ("bed.duck_db", "speech.overlap") else max)(recipe.sweep.values)


def varied(
    drawn: Arrangement, setting: str, value: float, acoustics: AcousticModel, frames_per_s: float
) -> list[Placed]:
    """Raises MisfitError if the variant would break the recipe's floor, or its limit on events at once."""
    lines = [replace(line) for line in drawn.lines]
    if setting == "speech.overlap":
        for line in lines:
            line.overlap = None if line.overlap is None else round(value * frames_per_s)
        time_lines(lines)
    starts = {id(line.speech): line.start for line in lines} | {
        id(line.burst): line.burst_start for line in lines
    }
    speech = [(drawn.lead + line.start, drawn.lead + line.end) for line in lines]
    timeline = Timeline(drawn.timeline.frames, drawn.limits.min_snr_db, drawn.limits.max_at_once, acoustics)
    for event in drawn.timeline.events:
        if event.is_bed:
            cut = drawn.cuts[event.start]
            excerpt = (replace(cut, duck_db=value) if setting == "bed.duck_db" else cut).excerpt(speech)
            event = replace(
                event, excerpt=excerpt, level_db=value if setting == "bed.level_db" else event.level_db
            )
        else:
            event = replace(
                event, start=event.start if event.speaker is None else drawn.lead + starts[id(event.excerpt)]
            )
        if key := timeline.add(event):
            raise PlacementError(key, event.excerpt.piece.info.layer, event.excerpt.row)
    return timeline.events
