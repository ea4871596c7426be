"""The memory of `export parquet` on a split, beside one of a tenth the size: python -m benchmarks.export"""

import argparse
import os
import tempfile

from benchmarks.measuring import PROGRAM, report, run

# Short wav clips are quick to make, and about as large as an mp3 of 20 s.
SMALL_CLIPS = ["duration=5", "speech.turns=1", "audio.format=wav", "output.shard_clips=1000"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=1000, help="The smaller split.")
    clips = parser.parse_args().clips
    settings = [word for setting in SMALL_CLIPS for word in ("--set", setting)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SOUNDSCAPE_GEN_CACHE"] = f"{scratch}/cache"
        costs = []
        for count in (clips, 10 * clips):
            run(PROGRAM, "generate", "demo", *settings, "--clips", count, "-o", f"{scratch}/split")
            costs.append(run(PROGRAM, "export", "parquet", f"{scratch}/split", "-o", f"{scratch}/{count}"))
            report(
                f"{count:,} clips: CPU seconds; memory",
                f"{costs[-1].cpu_s:.1f}; {costs[-1].megabytes:.0f} MB",
            )
    share = costs[1].megabytes / costs[0].megabytes
    report("memory of the larger, of the smaller", f"{share:.0%}", "110%", share <= 1.1)


if __name__ == "__main__":
    main()
