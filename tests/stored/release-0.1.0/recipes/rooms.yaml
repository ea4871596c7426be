format_version: 1
name: rooms
clips: 5
seed: 1
duration: {uniform: [6, 10]}
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
room: {share: 0.7, rt60: {uniform: [0.2, 0.9]}}
telephone: {share: 0.4}
noise: {share: 0.5, colour: brown}
