"""Write the JSON Schemas and the table of recipe keys from the code: python -m scripts.write_references"""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml
from pydantic import BaseModel

from soundscape_gen.formats.key_schema import key_model
from soundscape_gen.formats.recipe.distribution import Within
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.section import Section, first_format

ROOT = Path(__file__).resolve().parents[1]
_TABLE_START = "| key | default | limits | meaning |\n|---|---|---|---|\n"


def references() -> dict[Path, str]:
    manual = ROOT / "docs/recipes.md"
    before, _, rest = manual.read_text().partition(_TABLE_START)
    after = rest[rest.index("\n\n") + 1 :]
    return {
        ROOT / "schemas/key.schema.json": _schema(key_model(None)),
        ROOT / "schemas/recipe.schema.json": _schema(Recipe),
        manual: before + _TABLE_START + "".join(_rows(Recipe, "")) + after,
    }


def _schema(model: type[BaseModel]) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
    return json.dumps(schema, indent=1) + "\n"


def _rows(section: type[Section], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _rows(field.annotation, f"{name}.")
            continue
        default = yaml.safe_dump([field.default], default_flow_style=True, sort_keys=False).strip()[1:-1]
        limits = [f"{one.low:g} to {one.high:g}" for one in field.metadata if isinstance(one, Within)]
        meaning = f"{field.description}{' Format 2.' * (first_format(field) == 2)}"
        yield f"| `{prefix}{name}` | `{default}` | {''.join(limits)} | {meaning} |\n"


if __name__ == "__main__":
    for path, text in references().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
