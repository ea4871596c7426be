format_version: 1
name: grow
clips: 4
seed: 2
duration: 4
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
speech: {fit: grow, turns: {uniform: [2, 4]}, speakers: 3, language_mix: different, overlap_share: 0.7, level_db: {normal: [0, 2]}}
vocal_burst: {share: 0.8, max_length: 0.4}
sound_event: {max_length: 0.7}
