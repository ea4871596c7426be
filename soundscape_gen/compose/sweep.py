"""Controlled variants: one arranged scene, with a single setting changed and nothing drawn again."""

from dataclasses import replace

from soundscape_gen.compose.acoustics import AcousticModel
from soundscape_gen.compose.arrange import Arrangement, Scene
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
    scene: Scene, drawn: Arrangement, setting: str, value: float, acoustics: AcousticModel
) -> list[Placed]:
    """Raises PlacementError if the variant would break the recipe's floor, or its limit on events at once."""
    talk = drawn.conversation
    if setting == "speech.overlap":
        talk = talk.with_overlap(round(value * scene.lookup.pool.frames_per_s))
    starts = {id(one.excerpt): drawn.lead + one.start for one in (*talk.speech, *talk.bursts) if one}
    speech = [(drawn.lead + one.start, drawn.lead + one.end) for one in talk.speech]
    timeline = Timeline(drawn.frames, scene.limits.min_snr_db, scene.limits.max_at_once, acoustics)
    for event in drawn.events:
        if cut := event.bed:
            cut = replace(cut, duck_db=value) if setting == "bed.duck_db" else cut
            level_db = value if setting == "bed.level_db" else event.level_db
            timeline.require(Placed(cut.excerpt(speech), event.start, level_db, bed=cut))
        else:
            timeline.require(replace(event, start=starts.get(id(event.excerpt), event.start)))
    return timeline.events
