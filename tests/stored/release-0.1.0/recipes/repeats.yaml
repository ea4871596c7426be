format_version: 1
name: repeats
clips: 3
seed: 7
duration: 12
audio: {sample_rate: 22050, format: mp3, bitrate_kbps: 48}
sources:
  speech: {folder: "../../format-1/recordings/speech"}
  vocal_burst: {folder: "../../format-1/recordings/vocal_burst"}
  sound_event: {folder: "../../format-1/recordings/sound_event"}
  music: {folder: "../../format-1/recordings/music"}
speech: {fit: fill, speakers: 2, overlap_share: 0.5}
sound_event: {count: 5}
mix: {repeats: true}
output: {shard_clips: 2}
