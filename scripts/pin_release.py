"""Store what a release gives, for tests/released to hold every later version to.

Make tests/stored/release-VERSION with recipes/, arguments.yaml and corpora/, as in the last one, and run
this with that release installed. A pin that exists is never replaced.
"""

import os
import sys
import tempfile
from pathlib import Path

import soundscape_gen

TESTS = Path(__file__).resolve().parents[1] / "tests"
# Not as tests.released: the repository's root on the path would hide the installed release.
sys.path += [str(TESTS / "released"), str(TESTS)]
import observe  # noqa: E402
from chat_server import ChatServer  # noqa: E402


def pin(path, look, *arguments):
    if not path.exists():
        observe.write_pin(path, look(*arguments))
        print(f"Wrote {path}")


def main():
    release = TESTS / "stored" / f"release-{soundscape_gen.__version__}"
    if not (release / "recipes").is_dir():
        sys.exit(f"{release} has no recipes/ folder. Start from a copy of the last release's.")
    print(f"Pinning {Path(soundscape_gen.__file__).parent}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["SOUNDSCAPE_GEN_CACHE"] = str(scratch / "cache")
        for recipe in sorted(release.glob("recipes/*.yaml")):
            pin(release / "clips" / f"{recipe.stem}.json.gz", observe.clips, recipe, scratch / recipe.stem)
        pin(release / "functions.json.gz", observe.functions)
        pin(release / "commands.json.gz", observe.commands)
        server = ChatServer()
        pin(release / "objects.json.gz", observe.objects, release, scratch / "objects", server)
        pin(release / "documents.json.gz", observe.documents, release, scratch / "documents", server)
        server.stop()


if __name__ == "__main__":
    main()
