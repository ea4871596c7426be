"""What a conversation and a script cost, beside as much of `long-form`: python -m benchmarks.scenes

All three have the sources, sounds, beds and noise of `long-form`. The script lists the events of its clip.
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

import yaml

from benchmarks.generate import generate
from benchmarks.measuring import audio_seconds, report

REPLIES = "sources.replies={layer: speech, folder: 'builtin:replies'}"


def script_of(split):
    """A recipe that states the piece, the start and the level of each of the split's events."""
    recipe = yaml.safe_load((split / "recipe.yaml").read_text())
    plan = json.loads((split / "plans.jsonl").read_text())
    rate, events = plan["sample_rate"], []
    for event in plan["events"]:
        start, end = event["start_sample"] / rate, event["end_sample"] / rate
        stated = {"source": event["source"], "start": start, "level_db": event["level_db"]}
        if event["layer"] in ("music", "ambience"):
            stated["length"] = round(end - start, 2)
        events.append(stated | ({"speaker": event["speaker_id"]} if event["speaker_id"] else {}))
    # A stated bed isn't ducked, so the floor has to allow for that.
    recipe["mix"]["min_snr_db"] = -20
    path = split.with_name("script.yaml")
    path.write_text(yaml.safe_dump(recipe | {"script": [{"events": events}]}))
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SOUNDSCAPE_GEN_CACHE"] = f"{scratch}/cache"
        split = Path(scratch) / "split"
        plain = [
            "long-form",
            "--set",
            f"duration={arguments.seconds}",
            "--set",
            REPLIES,
            "--set",
            "speech.languages=en",
        ]
        generate(split, *plain)
        runs = {
            "long-form": plain,
            "conversation": [*plain, "--set", "speech.conversation=meeting"],
            "script": [script_of(split)],
        }
        # In turn, so that a busy spell of the machine falls on all alike.
        rounds = [
            {name: generate(split, *flags).cpu_s / audio_seconds(split) for name, flags in runs.items()}
            for _ in range(arguments.repeats)
        ]
    costs = {name: statistics.median(one[name] for one in rounds) for name in runs}
    report("long-form: CPU seconds for an hour", f"{3600 * costs['long-form']:.1f}")
    for name in ("conversation", "script"):
        extra = costs[name] / costs["long-form"] - 1
        report(f"{name}: CPU time over that", f"{extra:+.0%}", "+20%", extra <= 0.2)


if __name__ == "__main__":
    main()
