format_version: 1
name: sweep-bed-level
clips: 4
seed: 9
duration: 7
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
bed: {kind: music}
sweep: {setting: bed.level_db, values: [-18, 0]}
