"""Run an ONNX sentence encoder: texts in, unit vectors out."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import read_json

Vector = NDArray[np.float32]

GRAPHS = ("onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "modules.json",
    "1_Pooling/config.json",
)
_POOLED = "sentence_embedding"
_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_TOKENS_PER_BATCH = 512  # On a CPU, larger batches measured no faster.
# Far more than any token holds: it only spares tokenizing megabytes that would be cut anyway.
_CHARACTERS_PER_TOKEN = 100


def encoder_files(available: Collection[str]) -> list[str]:
    """Which of a repo's or folder's files make up the encoder."""
    graph = next((name for name in GRAPHS if name in available), None)
    if graph is None or TOKENIZER not in available:
        lacking = " or ".join(GRAPHS) if graph is None else TOKENIZER
        raise SoundscapeError(f"it has no {lacking}, so it is not an ONNX sentence encoder.")
    named = [name for name in available if name in (graph, TOKENIZER, *_SETTINGS)]
    return sorted(named + _weights(graph, available))


def _weights(graph: str, available: Collection[str]) -> list[str]:
    return [name for name in available if name.startswith((f"{graph}_data", f"{graph}.data"))]


class OnnxEncoder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        import onnxruntime

        graph = next(name for name in GRAPHS if name in files)
        self._graph = files[graph]
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Its errors reach the user as ours.
        # Idle threads would spin, and take the cores of a training run.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            with _beside_its_weights(self._graph, [files[name] for name in _weights(graph, files)]) as path:
                self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower class.
            raise SoundscapeError(f"{self._graph} can't be loaded ({str(error).strip()}).") from error

        self._inputs = {node.name: node.type for node in self._session.get_inputs()}
        if unknown := self._inputs.keys() - _INPUTS:
            raise SoundscapeError(
                f"{self._graph} takes inputs that text can't fill: {listing(sorted(unknown))}."
            )
        settings = {name: read_json(files[name]) for name in _SETTINGS if name in files}
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = next(name for name in (_POOLED, "last_hidden_state", outputs[0]) if name in outputs)
        self._first_token_only = self._output != _POOLED and _pools_by_first_token(settings)
        self._max_tokens = _max_tokens(settings, default=2048 if self._output == _POOLED else 256)
        self._tokenizer = _load_tokenizer(files[TOKENIZER], self._max_tokens)
        self._batchable = self._ignores_its_neighbours()

    def encode(self, texts: Collection[str]) -> Iterator[dict[str, Vector]]:
        """Yield the vectors batch by batch. A batch holds texts of one length, so none is ever padded."""
        by_length = defaultdict(list)
        for text in texts:
            tokens = self._tokens(text)
            by_length[len(tokens)].append((text, tokens))
        for length, group in by_length.items():
            size = max(1, _TOKENS_PER_BATCH // length) if self._batchable else 1
            for start in range(0, len(group), size):
                batch = dict(group[start : start + size])
                yield dict(zip(batch, self._run(list(batch.values())), strict=True))

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text[: self._max_tokens * _CHARACTERS_PER_TOKEN]).ids or [0]

    def _ignores_its_neighbours(self) -> bool:
        """A dynamically quantised graph scales by the whole batch, so it must see one text at a time."""
        probes = [self._tokens(text) for text in ("a dog barks twice", "loud music and rain")]
        first, second = (tokens[: min(map(len, probes))] for tokens in probes)
        alone = np.concatenate([self._run([first]), self._run([second])])
        return bool(np.allclose(alone, self._run([first, second]), rtol=0, atol=1e-6))

    def _run(self, tokens: list[list[int]]) -> Vector:
        ids = np.array(tokens)
        values = (ids, np.ones_like(ids), np.zeros_like(ids), np.indices(ids.shape)[1])
        feed = {
            name: value.astype(np.int32 if self._inputs[name] == "tensor(int32)" else np.int64)
            for name, value in zip(_INPUTS, values, strict=True)
            if name in self._inputs
        }
        try:
            output = self._session.run([self._output], feed)[0].astype(np.float64)
        except Exception as error:
            raise SoundscapeError(f"{self._graph} failed ({str(error).strip()}).") from error
        if output.ndim == 3:
            output = output[:, 0] if self._first_token_only else output.mean(axis=1)
        if output.ndim != 2 or not np.isfinite(output).all():
            raise SoundscapeError(f"{self._graph} gave no finite vector per text. Use its float32 export.")
        unit: Vector = (output / np.linalg.norm(output, axis=1, keepdims=True).clip(1e-30)).astype(np.float32)
        return unit


@contextmanager
def _beside_its_weights(graph: Path, weights: Collection[Path]) -> Iterator[Path]:
    """A path to the graph in a folder that really holds its weights.

    In the Hub client's cache each file is a symbolic link into a folder of its own, and onnxruntime 1.24 and
    later refuse weights that resolve outside the graph's. Passing them in memory would triple its peak use,
    and a hard link would change the files in a cache that isn't ours.
    """
    if not any(file.is_symlink() for file in weights):
        yield graph
        return
    with tempfile.TemporaryDirectory(prefix="soundscape-gen-", ignore_cleanup_errors=True) as folder:
        for file in (graph, *weights):
            shutil.copyfile(file, Path(folder, file.name))
        yield Path(folder, graph.name)


def _load_tokenizer(path: Path, max_tokens: int) -> Any:
    """It truncates and never pads, whatever its file says."""
    # Either major version may be installed: a plain install takes 1.x, and transformers needs 0.x.
    tokenizers: Any = import_module("tokenizers")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
        if tokenizers.__version__.startswith("0."):
            tokenizer.no_padding()
            tokenizer.enable_truncation(max_tokens)
            return tokenizer
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_tokens)
        return tokenizer.compile()
    except Exception as error:  # 0.x raises plain Exceptions.
        raise SoundscapeError(f"{path} can't be read ({error}).") from error


def _pools_by_first_token(settings: Mapping[str, Any]) -> bool:
    pooling = settings.get("1_Pooling/config.json", {})
    modes = {name.removeprefix("pooling_mode_") for name, on in pooling.items() if on is True} - {
        "include_prompt"
    }
    mode = pooling.get("pooling_mode") or "+".join(sorted(modes)) or "mean"
    dense = any(module.get("type", "").endswith("Dense") for module in settings.get("modules.json", ()))
    if dense or mode not in ("mean", "mean_tokens", "cls", "cls_token"):
        needed = "dense layers" if dense else f"{mode} pooling"
        raise SoundscapeError(f"it needs {needed}, which its graph lacks. Export it with a {_POOLED} output.")
    return mode in ("cls", "cls_token")


def _max_tokens(settings: Mapping[str, Any], default: int) -> int:
    limits = (
        settings.get("sentence_bert_config.json", {}).get("max_seq_length") or default,
        settings.get("tokenizer_config.json", {}).get("model_max_length"),
        settings.get("config.json", {}).get("max_position_embeddings"),
    )
    return int(min(limit for limit in limits if limit))
