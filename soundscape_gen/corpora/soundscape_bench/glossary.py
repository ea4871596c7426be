"""A line on each figure and baseline, for a score's page. docs/scoring.md has the full definitions."""

GLOSSARY = {
    "skill": "How much of the answer was got by listening: 1 is perfect, and 0 is what the same answers "
    "would earn on other clips. Judge by this one.",
    "reward": "LAION's figure: how well each key event is matched in time, words and caption. "
    "Extra guesses cost nothing, so a flood of them can earn it.",
    "balanced_reward": "Reward with a charge for extra guesses. A few well-placed guesses still earn it.",
    "skill_own": "What the answers earn on their own clips, before chance is taken off.",
    "skill_chance": "What the same answers earn on other clips of like length.",
    "mean_iou": "How well key events are matched in time alone: intersection over union, and 0 for a miss.",
    "iou_x_cosine": "IoU times the likeness of the captions, over the key events that have a caption.",
    "f1": "The harmonic mean of precision and recall.",
    "precision": "The share of predicted events that match a key event with an IoU of 0.5 or more.",
    "recall": "The share of key events that are matched with an IoU of 0.5 or more.",
    "soft_f1": "LAION's F1, in which a match counts by its score, and as 0 with the wrong speaker.",
    "soft_recall": "LAION's recall, in which a match counts by its score, and as 0 with the wrong speaker.",
    "wer": "Word errors per word of the key. Invented speech adds nothing. Lower is better.",
    "voice_caption_cosine": "How alike the captions of matched speech are: emotion and speaking style.",
    "sound_caption_cosine": "How alike the captions of matched bursts, sound events and music are.",
    "hallucination_rate": "The share of predicted events that match nothing. Lower is better.",
    "predicted_per_key_event": "Predicted events for each key event. Far over 1 is a flood of guesses.",
    "speaker_accuracy": "The share of matches with the right speaker, under the best renaming in each clip.",
    **{
        f"{label}_accuracy": f"The share of matches with the right {label}, where the key gives it."
        for label in ("language", "gender", "age", "loudness")
    },
    "der": "Diarisation error rate: speech missed, invented or given to the wrong speaker. Lower is better.",
    "cpwer": "Word error rate of each speaker's words, invented ones included. Lower is better.",
    "tcpwer": "As cpwer, but a word must also lie within 5 s of its time. Lower is better.",
    "segment_f1": "F1 of which classes sound in each second.",
    "event_f1": "F1 of events with the right class, onset and offset.",
    "deaf baseline": "Hears nothing, and floods each clip with generic events at every second.",
    "fitted deaf baseline": "Hears nothing, and gives the few events that earn most Reward on other clips.",
}
