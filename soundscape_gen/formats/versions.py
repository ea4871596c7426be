"""The format versions, each a row of named rules. Other code asks for a rule, and never compares versions.

A released row never changes: its recipes must keep giving the same plans.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

# A room's C50. Whisper tiny gets 19% of 118 words of TIMIT wrong without a room, up to 46% in synthetic rooms
# over this, and 48 to 93% in those under it.
LEAST_CLARITY_DB = 2


@dataclass(frozen=True, kw_only=True)
class Format:
    """The defaults are the rules of format 1."""

    version: int
    # By their dotted keys, the settings whose default isn't the one that their section states.
    defaults: Mapping[str, Any] = field(default_factory=dict, hash=False)

    # Sources and pools
    # What names a pool in the cache, so formats with the same rules in this section share their pools: the
    # first such format, and the revision of its rules. Raise the revision with any change to what sources/
    # gives for some row, which tests/pool/test_label_rules.py notices, or to which audio is skipped. Rules
    # may be corrected, but better ones that would change a recipe's plans or keys belong to a new format.
    pool_revision: tuple[int, int] = (1, 3)
    # A row's times and channel choose a part of its file.
    reads_parts: bool = False
    # Audio is looked for under more column names, suffixes and folders.
    searches_for_audio: bool = False
    # Placeholders and corpus tags are no labels, any language is known, and gender and age are UAAP's.
    normalises_labels: bool = False
    # Upstream captions lose their artefacts, and a sound that holds a vocal burst is dropped.
    cleans_captions: bool = False
    # The upstream datasets are read by their splits, sizes and licence codes, and a gender may be unclear.
    refines_upstream: bool = False
    # A pool records its sources' columns, which a recipe may name.
    records_columns: bool = False
    # `partition` and `exclude` keep together the pieces of one speaker, group or recording.
    links_pieces: bool = False
    # A piece's bounds are those of its sound, not of its recording, and its events have `segments`.
    detects_activity: bool = False
    # A pool knows the spectrum of each piece's own noise.
    measures_floors: bool = False
    # An impulse response is one channel of its file, since the mean of several is no room's response.
    keeps_channels_apart: bool = False
    # Speech may have word times, which then set its bounds. In `key.extra`, `words` names them and no column.
    times_words: bool = False

    # Planning
    # A recipe may ask for no speech while it says `fit: fill`, or for nothing at all.
    allows_empty_scenes: bool = False
    # A speaker's bursts are in one voice, and the plan says whether it is borrowed.
    keeps_borrowed_voice: bool = False
    # An overlap is counted as no longer than its pieces allow.
    caps_overlap: bool = False
    # A piece never overlaps its own repeat.
    repeats_apart: bool = False
    # Only a steady piece is cut to fit, since a caption may describe any part of another.
    cuts_only_steady: bool = False
    # A loop's crossfade lasts at most its piece's length over this.
    crossfade_divisor: int = 3
    # Scripts, the variants of a sweep, kinds of scene and `replace` keep all rules of a drawn scene: a bed's
    # pauses, repeats apart, a speaker's own bursts, and one balance over the whole split.
    same_scene_rules: bool = False
    # Past its first clips a split is sampled in short blocks, so that any clip is quick to reach.
    short_blocks: bool = False
    # A folder of RTTM is searched as one of recordings is: through links, and not in hidden folders.
    fits_visible_rttm: bool = False
    # A plan states its room's C50.
    records_clarity: bool = False

    # Rendering. Each is only faster, but gives other bytes.
    loops_noise: bool = False
    reuses_room_spectrum: bool = False
    # A short, dry clip is K-weighted by its pieces' stored envelopes, and not by filtering its samples.
    meters_by_envelopes: bool = False
    # pyloudnorm's reading of a file is worked out without it, wherever that settles the matter.
    predicts_reference_meter: bool = False

    def has(self, since: int) -> bool:
        """Whether it has a setting, label or field that came with the format `since`."""
        return since <= self.version


_FORMAT_1 = Format(version=1)
_FORMAT_2 = replace(
    _FORMAT_1,
    version=2,
    pool_revision=(2, 7),
    reads_parts=True,
    searches_for_audio=True,
    normalises_labels=True,
    cleans_captions=True,
    refines_upstream=True,
    records_columns=True,
    links_pieces=True,
    detects_activity=True,
    allows_empty_scenes=True,
    keeps_borrowed_voice=True,
    caps_overlap=True,
    repeats_apart=True,
    cuts_only_steady=True,
    crossfade_divisor=10,
    loops_noise=True,
    reuses_room_spectrum=True,
)
_FORMAT_3 = replace(
    _FORMAT_2,
    version=3,
    pool_revision=(3, 2),
    measures_floors=True,
    keeps_channels_apart=True,
    times_words=True,
    defaults={
        "speech.level_db": {"uniform": [-4, 4]},
        "vocal_burst.alone_share": 0.5,
        "sound_event.portion": {"uniform": [0.35, 1]},
        "sound_event.fade": {"uniform": [0.25, 0.9]},
        "bed.coverage": {"uniform": [0.3, 1]},
        "noise": {"share": 1, "level_db": {"uniform": [-40, -32]}},
        "noise.cover": True,
        "room.min_clarity_db": LEAST_CLARITY_DB,
        "mix.alike_overlap": False,
        "key.loudness_without_speech": False,
        "key.borrowed_speaker_id": False,
    },
    same_scene_rules=True,
    short_blocks=True,
    fits_visible_rttm=True,
    records_clarity=True,
    meters_by_envelopes=True,
    predicts_reference_meter=True,
)

FORMATS = {row.version: row for row in (_FORMAT_1, _FORMAT_2, _FORMAT_3)}
# The latest, which is what new recipes should state.
FORMAT_VERSION = max(FORMATS)
# What a message advises where an earlier format lacks something.
LATEST_FORMAT_LINE = f"the line `format_version: {FORMAT_VERSION}`"
