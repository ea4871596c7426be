"""What every section of a recipe shares."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from soundscape_gen.errors import suggestion


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str], path: str | None = None) -> None:
        """`path` leads to the key from the section that raises this, if it lies deeper."""
        super().__init__(f"unknown key. {suggestion(key, known)}")
        self.key = path or key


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


def setting(default: Any, description: str, *, since: int = 1, **limits: Any) -> Any:
    """A key with its default, written as it would be in a recipe. `since` is the first format that has it."""
    extra: dict[str, Any] | None = {"since": since} if since > 1 else None
    return Field(default, description=description, json_schema_extra=extra, **limits)


def first_format(field: FieldInfo) -> int:
    extra: Any = field.json_schema_extra or {}
    return int(extra.get("since", 1))


def later_keys(value: object, version: int) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The path of each key that came after a format, and whether the recipe gives it."""
    if isinstance(value, Section):
        fields = type(value).model_fields
        later = [name for name, field in fields.items() if first_format(field) > version]
        yield from (((name,), name in value.model_fields_set) for name in later)
        value = {name: getattr(value, name) for name in fields if name not in later}
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from (((name, *path), is_given) for path, is_given in later_keys(inner, version))
