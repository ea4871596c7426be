format_version: 1
name: sweep-rt60
clips: 4
seed: 12
duration: 7
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
sweep: {setting: room.rt60, values: [0, 0.8]}
