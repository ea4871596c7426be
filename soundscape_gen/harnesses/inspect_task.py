"""The Inspect task `soundscape_gen/soundscape_bench`.

Inspect imports this entry point in every run of any task, so the rest of the package is imported late.
"""

import base64
import json
from collections import defaultdict
from functools import cache
from statistics import fmean
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentText, ModelOutput
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from soundscape_gen.errors import SoundscapeError

if TYPE_CHECKING:
    from soundscape_gen.harnesses.benchmark import Benchmark

# The arguments of Benchmark. As plain values they go into the log, from which `inspect score` scores again.
Options = dict[str, Any]

_MEDIA_TYPES = {"mp3": "audio/mpeg", "wav": "audio/wav"}


@task
def soundscape_bench(
    key: str | None = None,
    embedder: str | None = None,
    embedder_prompt: str = "",
    window_s: float | None = None,
    answered_only: bool = False,
) -> Task:
    """List the events of each clip of a split. The arguments are those of `score` and `annotate`."""
    from soundscape_gen.formats.timed_labels.events import with_angles
    from soundscape_gen.models.embedders import describe
    from soundscape_gen.scoring.score import SKILL_DEFINITION
    from soundscape_gen.scoring.skill.matching import DEFINITION

    if key is None:
        raise SoundscapeError("Name a split's folder or a Hub dataset, as in -T key=output/demo.")
    options = {
        "key": str(key),
        "embedder": embedder,
        "embedder_prompt": embedder_prompt,
        "window_s": window_s,
        "answered_only": answered_only,
    }
    _benchmark.cache_clear()  # The split may have changed since an earlier task in this process.
    benchmark = _benchmark(**options)
    samples = [
        Sample(
            id=clip.clip_id,
            input=benchmark.prompt.instruction,
            target=json.dumps(list(map(with_angles, clip.events)), ensure_ascii=False),
            metadata={"duration": clip.duration},
        )
        for clip in benchmark.keys
    ]
    return Task(
        dataset=MemoryDataset(samples, name=benchmark.keys.location.name, location=str(key)),
        solver=listen(options),
        scorer=clip_skill(options),
        metrics=[figures(options)],
        version=benchmark.prompt.version,
        metadata={
            "keys_sha256": benchmark.keys.keys_sha256,
            SKILL_DEFINITION: str(DEFINITION),
            **describe(benchmark.embedder),
        },
    )


@solver
def listen(options: Options) -> Solver:
    """Ask about each window in a conversation of its own. The output is the whole clip's prediction."""
    from soundscape_gen.harnesses.benchmark import prediction
    from soundscape_gen.scoring.predictions.stitching import WindowReply

    benchmark = _benchmark(**options)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        clip_id, replies = str(state.sample_id), []
        system = [message for message in state.messages if message.role == "system"]
        for window in benchmark.windows(clip_id, benchmark.window_s):
            audio = window.audio()
            uri = f"data:{_MEDIA_TYPES[audio.format]};base64,{base64.b64encode(audio.data).decode()}"
            text = ContentText(text=benchmark.request(window))
            message = ChatMessageUser(content=[ContentAudio(audio=uri, format=audio.format), text])
            state.messages = [*system, message]
            state = await generate(state)
            replies.append(WindowReply(window.start_s, window.end_s, state.output.completion))
        if len(replies) > 1:
            state.output = ModelOutput.from_content(state.output.model, prediction(clip_id, replies))
        return state

    return solve


@scorer(metrics=[])
def clip_skill(options: Options) -> Scorer:
    """One clip's training reward, by which to sort the samples. The split's skill is not their mean."""
    from soundscape_gen.scoring.training import RewardScorer

    reward = RewardScorer(
        options["embedder"], embedder_prompt=options["embedder_prompt"], metric="skill", key=options["key"]
    )

    async def score(state: TaskState, target: Target) -> Score:
        key = {"clip_id": state.sample_id, "duration": state.metadata["duration"], "events": target.text}
        reply = state.output.completion
        # The task names the definition too, but a log can be scored again by a later version.
        metadata = {"epoch": state.epoch, "skill_definition": reward.skill_definition}
        return Score(value=reward(reply, key), answer=reply, metadata=metadata)

    return score


@metric(scores="unreduced")
def figures(options: Options) -> Metric:
    """The figures of `score`, from all replies together. Of several epochs, the mean of each figure."""
    benchmark = _benchmark(**options)

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        epochs: dict[int, dict[str, str]] = defaultdict(dict)
        for sample in scores:
            epochs[sample.score.metadata["epoch"]][str(sample.sample_id)] = sample.score.answer
        values = defaultdict(list)
        for predictions in epochs.values():
            # Inspect also asks while the run is under way, when it is no fault that clips lack a reply.
            is_complete = len(predictions) == len(benchmark.keys)
            for name, value in benchmark.figures(predictions, warn=is_complete).items():
                if value is not None:
                    values[name].append(value)
        return {name: fmean(found) for name, found in values.items() if len(found) == len(epochs)}

    return compute


@cache
def _benchmark(**options: Any) -> "Benchmark":
    from soundscape_gen.harnesses.benchmark import Benchmark

    return Benchmark(**options)
