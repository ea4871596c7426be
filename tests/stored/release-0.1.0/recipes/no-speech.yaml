format_version: 1
name: no-speech
clips: 3
seed: 6
duration: {choice: {2: 1, 5: 1}}
audio: {sample_rate: 44100, format: flac}
sources:
  sound_event: {folder: "../../format-1/recordings/sound_event"}
  music: {folder: "../../format-1/recordings/music"}
speech: {turns: 0}
sound_event: {count: 2}
bed: {kind: music, fade: 0.1, crossfade: 0.3}
