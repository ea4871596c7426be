# What `generate` is given beside a recipe, where it needs anything. `sources` starts at this folder.
demo: {clips: 3}
late-part: {part: [350, 400]}
long-form: {settings: {duration: 100, audio.format: wav}}
stress: {clips: 5, settings: {audio.format: wav}}
# These two read Hub datasets, for which stored recordings stand in.
commercial: {clips: 3, sources: ../format-1/recordings, settings: {commercial: false, duration: 5, bed.kind: music}}
soundscape-bench:
  clips: 3
  sources: ../format-1/recordings
  settings: {duration: 5, speech.speakers: 2, speech.languages: {de: 1, en: 1}}
