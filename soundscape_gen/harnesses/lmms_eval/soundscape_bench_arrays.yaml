# For the models that take samples, and not a file.
include: soundscape_bench.yaml
task: soundscape_bench_arrays
doc_to_visual: !function soundscape_gen.harnesses.lmms_eval.hooks.audio_array
