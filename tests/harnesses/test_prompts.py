import soundscape_gen as sg


def test_it_is_what_annotate_sends(annotated, clips):
    sent, _ = annotated()
    prompts = [
        sg.prompt("soundscape-bench", duration_s=clip.key["duration"]) for clip in sg.open_split(clips)
    ]
    assert [text for text, _ in sent] == sorted(prompts)
    assert prompts[0] == sg.prompt("soundscape-bench") + "\n\nThe recording is 8.0 seconds long."


def test_a_question_follows_the_instruction():
    assert sg.prompt("iq2-qa", duration_s=900, question="Who won?") == sg.prompt("iq2-qa") + "\n\nWho won?"
    assert sg.prompt("soundmind").endswith("<answer>not-entailed</answer>.")
