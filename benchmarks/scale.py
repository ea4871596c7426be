"""Long clips, many clips, planning and verify, beside short clips: python -m benchmarks.scale"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

import soundscape_gen
from benchmarks.measuring import DATA, PROGRAM, SHORT_CLIPS, audio_seconds, report, run
from soundscape_gen.compose.planner import Planner
from soundscape_gen.workflows.pools import catalogue_of, pool_of

SETTINGS = {"duration": {"uniform": [12, 60]}}


def generated(split, *flags):
    """Seconds of audio per CPU second, the largest process, and the cost of one clip."""
    cost = run(PROGRAM, "generate", *flags, "-o", split)
    seconds, clips = audio_seconds(split), len(soundscape_gen.open_split(split))
    size = sum(path.stat().st_size for path in split.rglob("*") if path.is_file())
    shutil.rmtree(split)
    return seconds / cost.cpu_s, cost.megabytes, cost.cpu_s / clips, size / clips


def in_process(sources):
    catalogue = catalogue_of("demo", SETTINGS, sources, None)
    planner, start = Planner(catalogue.recipe, pool_of(catalogue, 1, False)), time.process_time()
    for index in range(10_000):
        planner.plan(index)
    speed = 10_000 / (time.process_time() - start)
    report("planning alone: clips per CPU second", f"{speed:.0f}", "2,000", speed >= 2000)


def verified(split, sources):
    """An hour of audio beside six minutes of the same recipe. The room has one bed for the whole clip."""
    room = ["room.share=1", "noise.share=1", "bed.kind=music", "bed.change_every=14400"]
    in_a_room = [word for setting in room for word in ("--set", setting)]
    for name, flags in {"an hour": [], "an hour in a room, with stems": ["--stems", *in_a_room]}.items():
        costs = []
        for seconds in (360, 3600):
            run(
                PROGRAM,
                "generate",
                "long-form",
                *sources,
                *flags,
                "--set",
                f"duration={seconds}",
                "-o",
                split,
            )
            costs.append(run(PROGRAM, "verify", split, "--workers", 1))
            shutil.rmtree(split)
        short, long = costs
        report(f"verify, {name}: memory", f"{long.megabytes:.0f} MB", "300 MB", long.megabytes < 300)
        report(
            "its CPU seconds; those of six minutes",
            f"{long.cpu_s:.1f}; {short.cpu_s:.1f}",
            "10 times",
            long.cpu_s <= 10 * short.cpu_s,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=Path, default=DATA / "recordings")
    parser.add_argument(
        "--clips", type=int, default=1000, help="The smaller run; the larger has ten times as many."
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SOUNDSCAPE_GEN_CACHE"] = f"{scratch}/cache"
        split, sources = Path(scratch) / "split", ["--sources", arguments.sources]
        in_process(arguments.sources)
        short = [
            "demo",
            *sources,
            *SHORT_CLIPS,
            "--set",
            "output.shard_clips=1000",
            "--workers",
            2,
            "--clips",
        ]
        speed, megabytes, _, _ = generated(split, *short, arguments.clips)
        report(
            f"{arguments.clips:,} clips: seconds per CPU second; memory", f"{speed:.0f}; {megabytes:.0f} MB"
        )
        long_speed, long_megabytes, _, _ = generated(split, "long-form", *sources, "--workers", 1)
        report(
            "one clip of an hour: throughput, of that",
            f"{long_speed / speed:.0%}",
            "80%",
            long_speed >= 0.8 * speed,
        )
        report("its memory", f"{long_megabytes:.0f} MB", "500 MB", long_megabytes < 500)
        verified(split, sources)
        more_speed, more_megabytes, cpu_s, size = generated(split, *short, 10 * arguments.clips)
        report(
            f"{10 * arguments.clips:,} clips: throughput, of that",
            f"{more_speed / speed:.0%}",
            "90%",
            more_speed >= 0.9 * speed,
        )
        report(
            "their memory, of that",
            f"{more_megabytes / megabytes:.0%}",
            "110%",
            more_megabytes <= 1.1 * megabytes,
        )
        report("a million clips, projected", f"{cpu_s * 1e6 / 3600:.0f} CPU h; {size / 1e3:.0f} GB")


if __name__ == "__main__":
    main()
