"""What a program can see of soundscape-gen, as plain data, through the public API and the commands alone.

scripts/pin_release.py stores this for a release, and the tests beside this file compare it with today's.
"""

import gzip
import json

import yaml

import soundscape_gen as sg


def read_pin(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def write_pin(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(value, indent=1).encode(), mtime=0))


def clips(recipe, output):
    """The plans and keys that a release's stored recipe gives."""
    release = recipe.parents[1]
    arguments = yaml.safe_load((release / "arguments.yaml").read_text()).get(recipe.stem, {})
    if "sources" in arguments:
        arguments["sources"] = release / arguments["sources"]
    if "part" in arguments:
        arguments["part"] = tuple(arguments["part"])
    split = sg.generate(recipe, output, **arguments)
    return {
        "pool_fingerprint": split.manifest["pool_fingerprint"],
        "keys": [clip.key for clip in split],
        # What rendering measures depends on the encoder's version.
        "plans": [{name: value for name, value in clip.plan.items() if name != "measured"} for clip in split],
    }
