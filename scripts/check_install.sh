#!/usr/bin/env bash
# Install the built wheel as users do, with the newest of everything, and use it outside the checkout.
# Then the same from git.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=$checkout/.venv/bin/uv
make -s -C "$checkout" .venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SOUNDSCAPE_GEN_CACHE="$scratch/cache"
unset PYTHONPATH

"$uv" build -q --wheel -p "$checkout/.venv" -o dist "$checkout"
"$checkout/.venv/bin/python" -m venv env
env/bin/pip install -q --no-compile dist/*.whl
env/bin/soundscape-gen generate demo
env/bin/soundscape-gen verify output/demo
env/bin/soundscape-gen report output/demo
test -f "$(env/bin/python -m soundscape_gen.harnesses.lmms_eval)/soundscape_bench.yaml"
grep -q inspect_task env/lib/*/site-packages/soundscape_gen-*/entry_points.txt
env/bin/python "$checkout/scripts/example_predictions.py" output/demo -o predictions.jsonl
env/bin/soundscape-gen score soundscape-bench --key output/demo --predictions predictions.jsonl \
  --embedder Xenova/all-MiniLM-L6-v2

"$uv" pip install -q -p env --no-deps --reinstall "git+file://$checkout"
env/bin/soundscape-gen generate demo --clips 2 -o output/from-git
cmp output/demo/clips/clip_001.mp3 output/from-git/clips/clip_001.mp3

# transformers keeps `make test` on tokenizers 0.x, so the newest meets these tests only here.
"$uv" pip install -q -p env hypothesis onnx pytest
env/bin/pytest -q "$checkout/tests/models/test_embedders.py"
