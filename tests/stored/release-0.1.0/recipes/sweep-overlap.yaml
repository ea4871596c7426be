format_version: 1
name: sweep-overlap
clips: 4
seed: 11
duration: 7
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
speech: {turns: 2, speakers: 2, overlap_share: 1}
sweep: {setting: speech.overlap, values: [0, 1]}
