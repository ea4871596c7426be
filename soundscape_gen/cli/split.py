"""The commands that import a split, or work on a finished one: verify, rekey, replace, diff and fit."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import soundscape_gen
from soundscape_gen.cli import options
from soundscape_gen.cli.output import say, say_faults, say_fields, say_json
from soundscape_gen.errors import counted, listing

if TYPE_CHECKING:
    from soundscape_gen.formats.key_changes import Change

_MOST_FAULTS_SHOWN = 100
_MOST_CHANGES_SHOWN = 30
_MOST_IDS_SHOWN = 8
_MOST_CHARS_SHOWN = 60


def import_split(
    audio: Annotated[Path, typer.Argument(metavar="AUDIO_DIR", help="The folder that holds the recordings.")],
    labels: Annotated[
        list[Path],
        typer.Option(
            metavar="PATH",
            help="A file or folder of RTTM, STM, SegLST, DCASE, Audacity, SRT, VTT, JAMS or Lhotse. "
            "May repeat.",
        ),
    ],
    output: options.OutputFolder,
    uem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The times that were labelled. By default, all.")
    ] = None,
    license: Annotated[
        str | None, typer.Option(metavar="NAME", help="The recordings' licence, such as CC-BY-4.0.")
    ] = None,
    attribution: Annotated[str | None, typer.Option(metavar="TEXT", help="Whom to credit for them.")] = None,
    force: options.Force = False,
) -> None:
    """Make a split of real recordings and their labels. Your files are only read."""
    split = soundscape_gen.import_split(**options.arguments(locals()), progress=True)
    from soundscape_gen.formats.labelled import Labelled

    manifest = split.manifest
    events = counted(sum(manifest["summary"]["events"].values()), "event")
    minutes = 60 * manifest["summary"]["hours"]
    labelled = Labelled.from_json(manifest["labelled"], str(output))
    say(f"{output}: {counted(len(split), 'recording')}, {minutes:,.1f} min, {events}.")
    say(f"Labelled: {labelled.described()}. Nothing else is scored.")
    if not license:
        say("Their licence is recorded as unknown. State it with --license.")


def verify(
    split: options.SplitArgument,
    disjoint_from: Annotated[
        list[Path] | None,
        typer.Option(metavar="SPLIT", help="Check that no piece or speaker is shared. May repeat."),
    ] = None,
    as_json: options.AsJson = False,
    sources: options.Sources = None,
    mirror: options.Mirror = None,
    workers: options.WorkerCount = None,
) -> None:
    """Decode each clip and check it against its key."""
    arguments = options.arguments(locals(), "disjoint_from", "as_json")
    from soundscape_gen.split.reader import is_imported

    verdict = soundscape_gen.verify(**arguments, disjoint_from=disjoint_from or [], progress=True)
    if as_json:
        say_json({"ok": verdict.ok, "events_checked": verdict.events_checked, **asdict(verdict)})
    else:
        lines = [f"{one.clip_id or split}: {one.check}: {one.message}" for one in verdict.faults]
        say_faults(lines, _MOST_FAULTS_SHOWN)
        clips, faults = counted(verdict.clips, "clip"), counted(len(verdict.faults), "fault")
        if verdict.clips and is_imported(split):
            say(f"{split}: {faults} in the files and times of {clips}.")
            say("The events were NOT checked: only a listener can tell whether imported labels are right.")
        elif unsearched := verdict.clips - verdict.clips_searched:
            say(
                f"{split}: {faults} in {clips}, but the events were NOT checked in {unsearched:,} of them: "
                "an event may be missing from the audio, or at another time than its key says."
            )
            say("That check needs readable audio, and the stems or the pieces: pass --sources or --mirror.")
        else:
            say(f"{split}: {clips} checked, {faults}.")
        if stated := verdict.directions_measured + verdict.directions_unmeasured:
            rest = f"The other {verdict.directions_unmeasured:,} could not be told from the audio."
            say(
                f"Measured {verdict.directions_measured:,} of {counted(stated, 'direction')}"
                + (f". {rest}" if verdict.directions_unmeasured else ".")
            )
    raise typer.Exit(0 if verdict.ok else 1)


def rekey(
    split: options.SplitArgument,
    corrections: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help='JSONL of {"source": ID, LABEL: VALUE, ...}, with a "clip_id" for one clip only.',
        ),
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Read the labels again from the sources.")
    ] = False,
    sources: options.Sources = None,
    mirror: options.Mirror = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a split's keys again from its plans. No audio is touched."""
    result = soundscape_gen.rekey(**options.arguments(locals(), "as_json"))
    if as_json:
        say_json(asdict(result))
        return
    _say_changes(result.changes)
    say(f"{split}: {counted(result.keys, 'key')}, {result.changed:,} of them new or changed.")


def replace(
    split: options.SplitArgument,
    piece: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A piece that no clip may use. May repeat.")
    ] = None,
    clip: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A clip to draw again. May repeat.")
    ] = None,
    flags: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Flags from `pool audit`, or saved on the split's page."),
    ] = None,
    sources: options.Sources = None,
    mirror: options.Mirror = None,
    force: options.ForceWithBackup = False,
    workers: options.WorkerCount = None,
) -> None:
    """Make anew the clips that use a bad piece, or that are named. Every other clip stays as it is."""
    arguments = options.arguments(locals(), "piece", "clip")
    from soundscape_gen.split.layout import PAGE

    result = soundscape_gen.replace(**arguments, piece_ids=piece or [], clip_ids=clip or [], progress=True)
    say(f"{split}: {counted(len(result.clips), 'clip')} made anew{_named(result.clips)}.")
    if result.pieces:
        say(f"It does without {counted(len(result.pieces), 'piece')}{_named(result.pieces)}.")
    if result.clips and (split / PAGE).is_file():
        say("Its page still shows the old clips: run `report` again.")


def diff(
    before: Annotated[Path, typer.Argument(metavar="SPLIT", help="The earlier split.")],
    after: Annotated[Path, typer.Argument(metavar="SPLIT", help="The later split.")],
    as_json: options.AsJson = False,
) -> None:
    """Say which audio and keys differ between two splits, and which predictions are still valid."""
    found = soundscape_gen.diff(before, after, progress=True)
    if as_json:
        say_json(asdict(found))
        return
    # Where the audio is another, so is nearly every field.
    other_audio = set(found.audio_changed)
    _say_changes([change for change in found.changes if change.clip_id not in other_audio])
    rows = {
        "audio changed": found.audio_changed,
        "key changed": found.key_changed,
        "added": found.added,
        "removed": found.removed,
        **({"audio missing": found.audio_missing} if found.audio_missing else {}),
    }
    say(f"From {before} to {after}:")
    say_fields([(name, f"{len(clips):,}{_named(clips)}") for name, clips in rows.items()])
    rescored = len(set(found.key_changed).intersection(found.predictions_valid))
    say(
        f"Predictions are still valid for {counted(len(found.predictions_valid), 'clip')}"
        + (f"; score {rescored:,} of them again, against the new keys." if rescored else ".")
    )
    if stale := len(found.audio_changed) + len(found.added):
        say(f"New predictions are needed for {counted(stale, 'clip')}.")


def _named(ids: Sequence[str]) -> str:
    return f" ({listing(ids, _MOST_IDS_SHOWN)})" if ids else ""


def _say_changes(changes: "Sequence[Change]") -> None:
    for change in changes[:_MOST_CHANGES_SHOWN]:
        place = change.clip_id if change.event is None else f"{change.clip_id}, event {change.event}"
        if change.field == "event":
            verb, event = ("added", change.after) if change.before is None else ("removed", change.before)
            say(f"{place}: {verb}, {event.get('type')} at {event.get('start_time')} s")
        else:
            say(f"{place}: {change.field}: {' -> '.join(_shown(change.before, change.after))}")
    if len(changes) > _MOST_CHANGES_SHOWN:
        fields = Counter(change.field for change in changes).most_common()
        say(
            f"... {len(changes):,} changes in all: {listing((f'{n:,} of {name}' for name, n in fields), 20)}."
        )


def _shown(before: object, after: object) -> list[str]:
    """Both as JSON, cut to the stretch in which they start to differ."""
    from rapidfuzz.distance import Prefix

    texts = json.dumps(before, ensure_ascii=False), json.dumps(after, ensure_ascii=False)
    is_long = max(map(len, texts)) > _MOST_CHARS_SHOWN
    start = max(0, Prefix.similarity(*texts) - _MOST_CHARS_SHOWN // 2) if is_long else 0
    stop = start + _MOST_CHARS_SHOWN
    return ["..." * (start > 0) + text[start:stop] + "..." * (len(text) > stop) for text in texts]


def fit(
    split: options.SplitArgument,
    output: options.OutputFolder,
    base: Annotated[
        str, typer.Option(metavar="RECIPE", help="The recipe to change. Its sources give the pieces.")
    ] = "demo",
    sources: options.Sources = None,
    mirror: options.Mirror = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Replace an earlier fit. A file that you changed is kept as a .bak."),
    ] = False,
    workers: options.WorkerCount = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a recipe whose clips resemble a split, with backgrounds cut from its pauses."""
    result = soundscape_gen.fit(**options.arguments(locals(), "as_json"), progress=True)
    if as_json:
        say_json(result.to_dict())
        return
    say(f"Wrote {result.recipe} and {counted(result.backgrounds, 'background')}.")
    rows = [("", f"{'real':>8}  {'generated':>9}")]
    for one in result.measures:
        generated = "none" if one.generated is None else f"{one.generated:.1f}"
        remark = "" if one.fitted else "  not fitted"
        rows.append((f"{one.name} ({one.unit})", f"{one.real:8.1f}  {generated:>9}{remark}"))
    say_fields(rows)
    say("Reverberation isn't measured. Voices, words and the length of turns come from the pool.")
