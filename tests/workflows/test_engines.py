import logging
import os
import pickle

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.workflows.engines import _with_cache


def warn(text):
    logging.getLogger("soundscape_gen.pool").warning("%s", text)
    return len(text)


def test_a_ray_task_brings_back_its_warnings_and_leaves_the_environment_alone():
    before = dict(os.environ)
    assert _with_cache(warn, pickle.dumps("repaired")) == (8, ["repaired"])
    assert os.environ == before


def test_a_ray_worker_that_cant_see_the_cache_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSCAPE_GEN_CACHE", str(tmp_path / "elsewhere"))
    with pytest.raises(SoundscapeError, match="storage that all nodes share"):
        _with_cache(warn, pickle.dumps(""))
