format_version: 1
name: sweep-noise
clips: 4
seed: 13
duration: 7
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
sweep: {setting: noise.level_db, values: [-35, -12]}
