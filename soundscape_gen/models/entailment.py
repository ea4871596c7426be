"""A model of natural language inference, which tells whether one English text follows from another."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from soundscape_gen.errors import import_extra
from soundscape_gen.models.pretrained import loading, quiet_transformers
from soundscape_gen.storage.files import file_checksum, json_checksum

DEFAULT_ENTAILMENT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_MOST_TOKENS = 512
_WAY_OUT = f"Give --entailment-model a Hub repo or folder with an NLI model, such as {DEFAULT_ENTAILMENT}."


class Inference(NamedTuple):
    """The probabilities of two of the model's labels. The third is `neutral`."""

    entailment: float
    contradiction: float


class EntailmentModel:
    """`name` is a folder or `owner/name[@revision]`. `revision` is its commit, or a folder's checksum."""

    def __init__(self, name: str | Path) -> None:
        torch, transformers = import_extra("torch", "models"), import_extra("transformers", "models")
        with loading(name, _WAY_OUT) as (self.name, commit):
            labels = transformers.AutoConfig.from_pretrained(self.name, revision=commit).id2label.values()
            if not {label.lower() for label in labels}.issuperset(Inference._fields):
                raise ValueError("its labels don't include entailment and contradiction.")
            self._classify = transformers.pipeline(
                "text-classification", self.name, revision=commit, dtype=torch.float32
            )
        files = filter(Path.is_file, Path(self.name).glob("*"))
        self.revision = commit or json_checksum(sorted(map(file_checksum, files)))
        # Every model and baseline of a run meets the same references.
        self.infer = cache(self._infer)

    @quiet_transformers()
    def _infer(self, premise: str, hypothesis: str) -> Inference:
        pair = {"text": premise, "text_pair": hypothesis}
        labels = self._classify(pair, top_k=None, truncation=True, max_length=_MOST_TOKENS)
        found = {label["label"].lower(): label["score"] for label in labels}
        return Inference(found["entailment"], found["contradiction"])
