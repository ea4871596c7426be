format_version: 1
name: late-part
clips: 1200
seed: 8
duration: {uniform: [6, 12]}
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
