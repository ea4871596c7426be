"""What `annotate` asks about an item: whether its conclusion is entailed."""

from pathlib import Path
from typing import TYPE_CHECKING

from soundscape_gen.corpora.task import AnnotationItem, Prompt, Task
from soundscape_gen.errors import SoundscapeError

if TYPE_CHECKING:
    from soundscape_gen.corpora.soundmind.corpus import SoundMind

ENTAILMENT = Prompt(
    "entailment/1",
    "Listen to the recording, and decide whether the conclusion follows from the premises. It is entailed "
    "if it has to be true whenever they are, and otherwise it is not-entailed. Reason briefly. End with "
    "<answer>entailed</answer> or <answer>not-entailed</answer>.",
)


def _entailments(kind: "type[SoundMind]", source: str | Path) -> list[AnnotationItem]:
    """SoundMind's own audio speaks its question, whose text would spare a model the listening.

    An item made from a template asks about a soundscape, and so needs its text.
    """
    corpus = kind.load(source)
    splits = {item.split for item in corpus}
    if len(splits) > 1 and "test" not in splits:
        raise SoundscapeError(f"{source}: it holds several splits, and none is test. Give one's folder.")
    return [
        AnnotationItem(
            item.id, corpus.location, item.question_file, item.question if "template" in item.extra else ""
        )
        for item in corpus
        if len(splits) == 1 or item.split == "test"
    ]


TASK = Task(id_field="id", items=_entailments, prompt=ENTAILMENT)
