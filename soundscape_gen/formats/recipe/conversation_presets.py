"""The named values of `speech.conversation`."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "meeting": {
        "source": "Fitted to 18 meetings of the AMI corpus (the AMI consortium, CC-BY-4.0), "
        "in the RTTM prepared by BUT and pyannote",
        "overlap": 0.1413,
        "hold": 0.1301,
        "switch": 0.3196,
        "interruption": 0.2415,
        "backchannel": 0.3088,
        "speakers": 4,
        "short_turns": 0.4006,
        "hold_gap": [0.44, 0.81, 1.11, 1.24, 1.37, 1.54, 1.84, 2.27, 2.97, 6.56],
        "switch_gap": [0.07, 0.2, 0.3, 0.42, 0.56, 0.75, 0.97, 1.26, 1.9, 4.49],
        "interruption_overlap": [0.04, 0.19, 0.32, 0.45, 0.59, 0.77, 0.99, 1.3, 1.8, 2.78],
    },
    "interview": {
        "source": "Fitted to 11 two-speaker recordings of VoxConverse (Chung et al., CC-BY-4.0)",
        "overlap": 0.0215,
        "hold": 0.7019,
        "switch": 0.1409,
        "interruption": 0.084,
        "backchannel": 0.0732,
        "speakers": 2,
        "short_turns": 0.2836,
        "hold_gap": [0.04, 0.4, 0.52, 0.6, 0.68, 0.76, 0.84, 1.04, 1.44, 2.12],
        "switch_gap": [0.0, 0.04, 0.08, 0.08, 0.16, 0.4, 0.64, 0.92, 1.32, 3.72],
        "interruption_overlap": [0.08, 0.08, 0.24, 0.28, 0.36, 0.6, 0.76, 0.96, 1.16, 1.92],
    },
    "phone": {
        "source": "A language model's estimate for two people on the telephone, fitted to no recordings",
        "overlap": 0.1,
        "hold": 0.2,
        "switch": 0.35,
        "interruption": 0.2,
        "backchannel": 0.25,
        "speakers": 2,
        "short_turns": 0.5,
        "hold_gap": [0.3, 0.4, 0.5, 0.7, 1.4],
        "switch_gap": [0.05, 0.15, 0.3, 0.5, 1.0],
        "interruption_overlap": [0.05, 0.15, 0.3, 0.5, 1.0],
    },
}
