"""wav in a room, beside Lhotse's reverberation of the same timelines: python -m benchmarks.rooms

Only `generate` is charged for starting up.
"""

import argparse
import json
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.baselines import RATE, lhotse_cuts
from benchmarks.measuring import DATA, PROGRAM, SHORT_CLIPS, audio_seconds, report, run

BASELINE_CLIPS = 30
IN_A_ROOM = ["--set", "room.share=1"]
LHOTSE = {"Lhotse, convolving the mix": True, "Lhotse, convolving each track": False}


def speed(split, *flags, program=(PROGRAM,)):
    shutil.rmtree(split, ignore_errors=True)
    cost = run(*program, "generate", *flags, "-o", split, "--workers", 1)
    return audio_seconds(split) / cost.cpu_s


def one_round(split, flags, earlier):
    found = {"generate, dry": speed(split, *flags)}
    if earlier:
        found["the earlier release"] = speed(split, *flags, *IN_A_ROOM, program=earlier)
    found["generate"] = speed(split, *flags, *IN_A_ROOM)
    plans = [json.loads(line) for line in (split / "plans.jsonl").read_text().splitlines()[:BASELINE_CLIPS]]
    planned_s = sum(plan["samples"] for plan in plans) / RATE
    return found | {
        name: planned_s / lhotse_cuts(plans, split.parent, "wav", first) for name, first in LHOTSE.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, default=DATA / "recordings")
    parser.add_argument("--clips", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--earlier", type=Path, help="a checkout of release 0.1, to measure as well")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SOUNDSCAPE_GEN_CACHE"] = f"{scratch}/cache"
        sources, earlier = ["--sources", arguments.sources], None
        run(PROGRAM, "pool", "build", "demo", *sources)
        if arguments.earlier:
            earlier = "env", f"PYTHONPATH={arguments.earlier}", f"SOUNDSCAPE_GEN_CACHE={scratch}/old", PROGRAM
            run(*earlier, "pool", "build", "demo", *sources)
        flags = ["demo", *sources, "--clips", arguments.clips, *SHORT_CLIPS, "--set", "audio.format=wav"]
        rounds = [one_round(Path(scratch) / "split", flags, earlier) for _ in range(arguments.repeats)]
    found = {name: statistics.median(one[name] for one in rounds) for name in rounds[0]}
    for name, value in found.items():
        report(f"{name}: seconds of audio per CPU second", f"{value:.0f}")
    for name, target in {**dict.fromkeys(LHOTSE, 1), "the earlier release": 1.5}.items():
        if name in found:
            ratio = found["generate"] / found[name]
            report(f"generate over {name}", f"{ratio:.2f} times", f"{target}", ratio >= target)


if __name__ == "__main__":
    main()
