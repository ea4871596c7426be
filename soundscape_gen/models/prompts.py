"""What `annotate` tells a model. Results name a prompt by its version, so any change needs a new one."""

from dataclasses import dataclass

from soundscape_gen.formats.uaap import AGE_GROUPS, LOUDNESS_DB


@dataclass(frozen=True)
class Prompt:
    version: str
    instruction: str


EVENTS = Prompt(
    "events/1",
    f"""\
List everything that can be heard in this recording. Reply with one JSON list of events and nothing else.

Each event is an object with "type", "start_time" and "end_time". Times are numbers: seconds from the \
start of this recording, from where the event becomes audible to where it stops. Events may overlap. \
The four types have these further fields:

"speech": one turn of one speaker.
  "transcription": the exact words, in the language and script in which they are spoken
  "speaker_id": "speaker_1", "speaker_2" and so on, in order of first appearance
  "language": its ISO 639-1 code
  "emotion": what the voice conveys, in a sentence or less
  "speaking_style": pace, volume and manner, in a sentence or less
  "voice_timbre": a few words
  "gender": "female" or "male"
  "age": one of {", ".join(AGE_GROUPS)}
"vocal_burst": a human sound without words, such as a laugh, a sigh or a cough.
  "vocal_burst": its name
  "emotion" and "speaker_id": as for speech
"music": a stretch of music, from its start to its end.
  "description": genre, instruments and mood, in a sentence or two
  "loudness": compared with the speech, one of {", ".join(LOUDNESS_DB)}
"sound_event": any other sound. A steady background is one long event.
  "description": what makes the sound, in a sentence
  "loudness": as for music

Give each event once, and only if you hear it. Use null for a field that you can't tell. \
If nothing can be heard, reply with [].""",
)

ENTAILMENT = Prompt(
    "entailment/1",
    "Listen to the recording, and decide whether the conclusion follows from the premises. It is entailed "
    "if it has to be true whenever they are, and otherwise it is not-entailed. Reason briefly. End with "
    "<answer>entailed</answer> or <answer>not-entailed</answer>.",
)

QUESTION = Prompt(
    "question/1",
    "Answer the question about the recording. If choices are listed, reply with one of them and nothing "
    "else. Otherwise reply in one short paragraph, and where two sides argue, say what the side FOR the "
    "motion said and what the side AGAINST it said.",
)
# These two belong to the version of QUESTION. A long recording is heard in parts, and answered from notes.
NOTES = (
    "This is one part of a longer recording: from {start} to {end}. Don't answer the question below yet. "
    "Write down all in this part that bears on it, in order: who speaks and for which side, what they "
    "claim or rebut, how they sound, and what else can be heard. Quote the key words. If nothing bears on "
    "it, say so in one line."
)
FROM_NOTES = (
    "You have heard a long recording in parts, and this audio is the last. These are your notes on them."
)
