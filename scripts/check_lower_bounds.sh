#!/usr/bin/env bash
# Test with the oldest release of each dependency that pyproject.toml allows.
# By default it runs the quick tests that reach each of them; arguments go to pytest instead.
set -euo pipefail
cd "$(dirname "$0")/.."
make -s .venv/bin/uv
env=$(mktemp -d)
trap 'rm -rf "$env"' EXIT

.venv/bin/uv venv -q -p .venv "$env"
.venv/bin/uv pip install -q -p "$env" --resolution lowest-direct -e .
# The tools may not upgrade anything.
.venv/bin/uv pip freeze -q -p "$env" --exclude-editable >"$env/lowest.txt"
.venv/bin/uv pip install -q -p "$env" -c "$env/lowest.txt" hypothesis jiwer jsonschema onnx psutil pytest

quick=(
  tests/audio/test_decode.py
  tests/audio/test_measuring.py
  tests/audio/test_window.py
  tests/cli/test_main.py
  tests/corpora/soundscape_bench/test_replies.py::test_every_wrapping_gives_the_same_events_and_counts_its_repairs
  tests/export/test_parquet.py::test_splits_load_as_one_dataset_with_their_audio
  tests/formats/test_load.py
  tests/formats/test_table.py
  tests/formats/test_text.py
  # The published schemas are written by the pinned pydantic.
  --deselect tests/formats/test_load.py::test_the_published_schemas_and_the_table_of_keys_are_current
  tests/models/test_chat.py
  tests/models/test_embedders.py
  tests/released/test_interfaces.py
  tests/released/test_recipes.py
  tests/scoring/test_normalise.py
  tests/scoring/test_wer.py
  tests/sources/test_hub.py
  tests/sources/test_memory.py
  tests/sources/test_repository.py
  tests/sources/test_shards.py
  tests/test_hub.py
  tests/test_locks.py
  tests/test_stored.py::test_a_stored_split_verifies_rekeys_and_rebuilds
  tests/workflows/test_generate.py::test_users_text_stays_text_in_keys_and_card
)
# Old releases of datasets report each load over the network.
HF_UPDATE_DOWNLOAD_COUNTS=0 "$env/bin/pytest" -q -W ignore::DeprecationWarning "${@:-${quick[@]}}"
