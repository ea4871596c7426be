format_version: 1
name: partition
clips: 4
seed: 5
duration: 9
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event", filter: {length: {max: 2}}}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
partition: [0.3, 1]
pool: {seed: 7, pieces: 25, threshold_db: 30}
speech: {language_mix: same}
