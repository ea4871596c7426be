format_version: 1
name: crowded
clips: 4
seed: 4
duration: 6
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
sound_event: {count: 9}
bed: {kind: ambience}
mix: {max_at_once: 3, min_snr_db: 0}
master: {lufs: -14, true_peak_db: -2}
