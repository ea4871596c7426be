"""Generate soundscape benchmarks whose answer keys are true of the audio, and score models on them.

The names listed here are the public API; every other name in the package may change.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from soundscape_gen.errors import SoundscapeError as SoundscapeError
from soundscape_gen.version import __version__ as __version__

if TYPE_CHECKING:
    from soundscape_gen.annotate.run import annotate as annotate
    from soundscape_gen.corpora.registry import check_corpus as check_corpus
    from soundscape_gen.corpora.registry import load_corpus as load_corpus
    from soundscape_gen.corpora.registry import prompt as prompt
    from soundscape_gen.corpora.soundmind.verdict import soundmind_reward as soundmind_reward
    from soundscape_gen.export.formats import export_split as export_split
    from soundscape_gen.harnesses.rewards import trl_reward as trl_reward
    from soundscape_gen.harnesses.rewards import verl_reward as verl_reward
    from soundscape_gen.questions.run import questions as questions
    from soundscape_gen.questions.templates import Fact as Fact
    from soundscape_gen.questions.templates import question_template as question_template
    from soundscape_gen.report.results import format_result as format_result
    from soundscape_gen.scoring.training import RewardScorer as RewardScorer
    from soundscape_gen.sources.memory import Piece as Piece
    from soundscape_gen.split.diff import diff as diff
    from soundscape_gen.split.imported import import_split as import_split
    from soundscape_gen.split.reader import open_split as open_split
    from soundscape_gen.workflows.aae_tts import build_corpus as build_corpus
    from soundscape_gen.workflows.audit import audit_pool as audit_pool
    from soundscape_gen.workflows.fit import fit as fit
    from soundscape_gen.workflows.generate import generate as generate
    from soundscape_gen.workflows.labelling import align_pool as align_pool
    from soundscape_gen.workflows.labelling import caption_pool as caption_pool
    from soundscape_gen.workflows.merge import merge as merge
    from soundscape_gen.workflows.pools import build_pool as build_pool
    from soundscape_gen.workflows.rebuild import rebuild as rebuild
    from soundscape_gen.workflows.rekey import rekey as rekey
    from soundscape_gen.workflows.replace import replace as replace
    from soundscape_gen.workflows.report import latex_statistics as latex_statistics
    from soundscape_gen.workflows.report import write_report as write_report
    from soundscape_gen.workflows.scoring import compare as compare
    from soundscape_gen.workflows.scoring import score as score
    from soundscape_gen.workflows.scoring import transfer as transfer
    from soundscape_gen.workflows.stream import stream as stream
    from soundscape_gen.workflows.streaming.targets import collate as collate
    from soundscape_gen.workflows.verify import verify as verify

# Imported on first use, so that `--help` doesn't wait for numpy.
_HOMES: dict[str, str] = {
    "Fact": "questions.templates",
    "Piece": "sources.memory",
    "RewardScorer": "scoring.training",
    "annotate": "annotate.run",
    "audit_pool": "workflows.audit",
    "build_corpus": "workflows.aae_tts",
    "build_pool": "workflows.pools",
    "align_pool": "workflows.labelling",
    "caption_pool": "workflows.labelling",
    "check_corpus": "corpora.registry",
    "collate": "workflows.streaming.targets",
    "compare": "workflows.scoring",
    "diff": "split.diff",
    "export_split": "export.formats",
    "fit": "workflows.fit",
    "format_result": "report.results",
    "generate": "workflows.generate",
    "import_split": "split.imported",
    "load_corpus": "corpora.registry",
    "merge": "workflows.merge",
    "open_split": "split.reader",
    "prompt": "corpora.registry",
    "question_template": "questions.templates",
    "questions": "questions.run",
    "rebuild": "workflows.rebuild",
    "rekey": "workflows.rekey",
    "replace": "workflows.replace",
    "score": "workflows.scoring",
    "soundmind_reward": "corpora.soundmind.verdict",
    "stream": "workflows.stream",
    "transfer": "workflows.scoring",
    "trl_reward": "harnesses.rewards",
    "verify": "workflows.verify",
    "verl_reward": "harnesses.rewards",
    "latex_statistics": "workflows.report",
    "write_report": "workflows.report",
}


class _CallablePackage(ModuleType):
    """A package with the name of a public function. Calling it calls the function."""

    @property
    def __wrapped__(self) -> Any:
        return __getattr__(self.__name__.rpartition(".")[2])

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


for _name in ("annotate", "questions", "verify"):
    import_module(f"{__name__}.{_name}").__class__ = _CallablePackage

__all__ = ["SoundscapeError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
