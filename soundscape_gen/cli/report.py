"""The `report` command."""

import soundscape_gen
from soundscape_gen.cli import options
from soundscape_gen.cli.output import say


def report(
    split: options.SplitArgument, workers: options.WorkerCount = None, force: options.ForceWithBackup = False
) -> None:
    """Write index.html into a split, to see and hear its clips."""
    page = soundscape_gen.write_report(
        split, workers=options.worker_count(workers), force=force, progress=True
    )
    say(f"Open {page} in a browser.")
