"""What every section of a recipe shares."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from soundscape_gen.errors import suggestion


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key. {suggestion(key, known)}")
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key, value in given.items():
                if key not in cls.model_fields:
                    raise UnknownKeyError(str(key), list(cls.model_fields))
                if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                    raise ValueError(f"{key} takes a number, not {str(value).lower()}")
        return {} if given is None else given


def setting(default: Any, description: str, **limits: Any) -> Any:
    """A key with its default, written as it would be in a recipe."""
    return Field(default, description=description, **limits)
