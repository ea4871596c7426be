format_version: 1
name: fill
clips: 2
seed: 3
duration: 40
audio: {format: wav}
sources:
  speech: {folder: "builtin:speech"}
  vocal_burst: {folder: "builtin:vocal_burst"}
  sound_event: {folder: "builtin:sound_event"}
  music: {folder: "builtin:music"}
  ambience: {folder: "builtin:ambience"}
speech: {fit: fill, speakers: 2, continue_share: 0.3, languages: {en: 3, de: 1}, gap: {normal: [0.3, 0.3]}}
sound_event: {count: 0, per_minute: {uniform: [10, 20]}}
bed: {change_every: {uniform: [8, 15]}, coverage: {uniform: [0.6, 1]}, duck_db: {choice: {4: 1, 9: 1}}, duck_ramp: 0.1}
