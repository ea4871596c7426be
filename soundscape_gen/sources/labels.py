"""From a row's fields to a piece's labels: the recipe's mapping and its filter."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from soundscape_gen.formats.fields import ABSENT, as_number, as_text, lookup
from soundscape_gen.formats.key import KEY_LABELS
from soundscape_gen.formats.labels import MAX_LABEL_CHARS, allowed_values, labels_of, normal_label
from soundscape_gen.formats.recipe.sources import MEASURES, Condition, SourceConfig
from soundscape_gen.formats.uaap import VOICED_LAYERS, Layer
from soundscape_gen.formats.versions import Format
from soundscape_gen.sources.cleaning import check_layer, clean_voice_caption, without_artefacts
from soundscape_gen.sources.repository import Repository
from soundscape_gen.sources.source import DropError
from soundscape_gen.sources.upstream import Derive, upstream_of

log = logging.getLogger(__name__)

# Where a piece keeps a word that is none of UAAP's values. It reaches no key, but filters still see it.
AS_GIVEN = {"gender": "gender as given", "age": "age as given"}

_OTHER_NAMES = {
    "transcription": ["transcript", "text", "sentence", "txt"],
    "description": ["caption", "text", "label", "txt"],
    "vocal_burst": ["description", "caption", "label", "txt"],
    "speaker": ["speaker_id", "client_id"],
    "language": ["lang", "locale"],
    "gender": ["sex"],
    "accent": ["accents"],
    "license": ["licence"],
    "attribution": ["credit", "author"],
}


class Labeller:
    """The rules of one source."""

    def __init__(
        self,
        layer: Layer,
        config: SourceConfig,
        repository: Callable[[], Repository] | None,
        rules: Format,
        columns: Sequence[str] = (),
    ) -> None:
        """`columns` are fields that become labels under their own names."""
        self._layer, self._config, self._repository = layer, config, repository
        self._rules = rules
        self._upstream = upstream_of(config.dataset, rules)
        self.required = next(iter(KEY_LABELS[layer]), None)
        self.columns = columns
        self._reported: set[str] = set()
        wanted = [*labels_of(layer, rules), *(["speaker"] if layer in VOICED_LAYERS else []), *columns]
        usual = {label: [label, *_OTHER_NAMES.get(label, [])] for label in wanted}
        mapping = {
            **{name: [name] for name in columns},
            **(self._upstream.fields if self._upstream else usual),
            **config.fields,
        }
        self.fields = {label: mapping.get(label, []) for label in wanted}
        self._filter = {name: condition for name, condition in config.filter.items() if name not in MEASURES}

    def expected(self) -> dict[str, list[str]]:
        """The recipe keys that name fields which some row ought to have, with those fields."""
        named = {self.required, *self._config.fields} - self._config.labels.keys()
        mapped = {f"fields.{label}": names for label, names in self.fields.items() if label in named}
        return {**mapped, **{f"filter.{name}": [name] for name in self._filter if name not in self.fields}}

    def present(self, row: Mapping[str, Any], keys: Mapping[str, list[str]]) -> set[str]:
        return {key for key, names in keys.items() if any(lookup(row, name) is not ABSENT for name in names)}

    def label(
        self, row: Mapping[str, Any], shard: str, *, filtered: bool = True
    ) -> tuple[dict[str, str], str | None]:
        """The labels and the speaker."""
        derived = self._derive(row, shard)
        labels = {}
        for label, names in self.fields.items():
            values = [
                *(lookup(row, name) for name in names),
                derived.get(label),
                self._config.labels.get(label),
            ]
            texts = (normal_label(label, value, self._rules) for value in values)
            if text := next(filter(None, texts), None):
                if len(text) > MAX_LABEL_CHARS:
                    raise DropError("label too long", f"its {label} is over {MAX_LABEL_CHARS:,} characters")
                labels[label] = text
        if self.required and self.required not in labels:
            raise DropError(f"no {self.required}")
        for name, condition in self._filter.items():
            if filtered and not meets(name, self._filtered_value(name, row, labels), condition, self._rules):
                raise DropError(f"filter.{name}", fault=False)
        if self._upstream and self._config.clean:
            self._clean(labels, [as_text(lookup(row, name)) for name in self._upstream.evidence])
        # After the filter, which may ask for the source's own words.
        if self._layer == "speech":
            self._drop_unknown_values(labels)
        speaker = labels.pop("speaker", None)
        if dataset := self._config.dataset:
            labels.setdefault("attribution", f"the dataset {dataset}")
            # A dataset's speaker ids are unique only within it, and within a language.
            speaker = speaker and f"{dataset}/{labels.get('language', '-')}/{speaker}"
        return labels, speaker

    def _drop_unknown_values(self, labels: dict[str, str]) -> None:
        for label, values in allowed_values(self._rules).items():
            if label not in labels or labels[label] in values:
                continue
            word = labels[AS_GIVEN[label]] = labels.pop(label)
            if label not in self._reported:
                self._reported.add(label)
                where = self._config.dataset or self._config.folder or "speech"
                log.warning(
                    "%s: the %s %.40r is null in the keys, as is any other that isn't one of %s.",
                    *(where, label, word, ", ".join(values)),
                )

    def _filtered_value(self, name: str, row: Mapping[str, Any], labels: Mapping[str, str]) -> Any:
        if name not in self.fields:
            return lookup(row, name)
        if name == "class" or name in self.columns:
            # As a label, a list is one text. A filter asks about its items.
            values = (lookup(row, field) for field in self.fields[name])
            return next((value for value in values if isinstance(value, list)), labels.get(name))
        return labels.get(name)

    @cached_property
    def _derive(self) -> Derive:
        if self._upstream and self._repository:
            return self._upstream.deriver(self._repository())
        return lambda row, shard: {}

    def _clean(self, labels: dict[str, str], evidence: list[str | None]) -> None:
        stated = ". ".join(filter(None, [labels.get(self.required or ""), *evidence]))
        check_layer(self._layer, stated, self._rules)
        for label in ("description", "vocal_burst", "emotion") if self._rules.cleans_captions else ():
            if label in labels and (text := without_artefacts(labels.pop(label))):
                labels[label] = text
        if self.required and self.required not in labels:
            raise DropError(f"no {self.required}")
        if self._layer == "speech" and "emotion" in labels:
            caption = clean_voice_caption(labels.pop("emotion"), labels.get("language"), labels.get("gender"))
            labels.update({"emotion": caption} if caption else {})


def meets(name: str, value: Any, condition: Condition, rules: Format) -> bool:
    """A piece without the field fails all conditions but `none_of` and `lacks`."""
    text = as_text(value) or ""
    if condition.min is not None or condition.max is not None:
        number = as_number(value)
        if number is None or not in_range(number, condition):
            return False
    values = {(as_text(item) or "").casefold() for item in (value if isinstance(value, list) else [value])}

    def is_among(listed: list[str]) -> bool:
        return any((normal_label(name, item, rules) or item).casefold() in values for item in listed)

    return (
        (condition.one_of is None or is_among(condition.one_of))
        and not (condition.none_of and is_among(condition.none_of))
        and (condition.matches is None or re.search(condition.matches, text, re.IGNORECASE) is not None)
        and not (condition.lacks and re.search(condition.lacks, text, re.IGNORECASE))
    )


def in_range(number: float, condition: Condition) -> bool:
    return (condition.min is None or number >= condition.min) and (
        condition.max is None or number <= condition.max
    )
