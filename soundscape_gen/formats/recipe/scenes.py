"""The `scenes` section: kinds of scene, each of which changes some of the recipe's keys."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from soundscape_gen.formats.recipe.section import InnerKeyError, UnknownKeyError

# These hold for the whole split.
_SHARED_KEYS = (
    *("format_version", "name", "seed", "clips", "audio", "split", "pool", "partition", "exclude"),
    *("commercial", "sources", "sweep", "key", "output", "scenes", "script"),
)


class SceneKind(BaseModel):
    """Its other keys are the recipe's. Within a section, it changes only those that it gives."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)

    weight: float = Field(1, ge=0, le=1e9, description="How often it occurs, against the other kinds.")

    def applied_to(self, recipe: dict[str, Any], sections: Collection[str]) -> dict[str, Any]:
        """`recipe` is plain data, and `sections` are those of its keys that hold further keys."""
        changed = {**recipe, "scenes": {}}
        for key, value in (self.model_extra or {}).items():
            if key in _SHARED_KEYS:
                raise InnerKeyError(key, "it holds for the whole split, so no kind of scene can change it")
            if key not in recipe:
                raise UnknownKeyError(key, ["weight", *(name for name in recipe if name not in _SHARED_KEYS)])
            changed[key] = {**recipe[key], **value} if key in sections and isinstance(value, dict) else value
        return changed
