import io
import os
import subprocess
import sys

from soundscape_gen.parallel import progress_bar

LIBRARIES = """
from soundscape_gen.cli.main import main

try:
    main()
finally:
    from huggingface_hub.utils import tqdm as hub_bar
    from tqdm import tqdm
    print(len([*hub_bar(range(2), disable=False), *tqdm(range(3))]))
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_bar_is_drawn_only_on_a_terminal(monkeypatch):
    for stream, is_drawn in ((Terminal(), True), (io.StringIO(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        with progress_bar(2, "clips", " clips", True) as bar:
            bar.update(2)
        assert bool(stream.getvalue()) == is_drawn


def test_libraries_draw_no_bars_in_redirected_output():
    env = {name: value for name, value in os.environ.items() if "DISABLE" not in name}
    command = [sys.executable, "-c", LIBRARIES, "--version"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert (done.stdout.splitlines()[-1], done.stderr) == ("5", "")
