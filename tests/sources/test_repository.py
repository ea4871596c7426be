import random

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.sources.repository import Repository

DATA = random.Random(0).randbytes(2**24)


@pytest.fixture
def repository(hub):
    (hub.root / "me/talk").mkdir(parents=True)
    (hub.root / "me/talk/0.tar").write_bytes(DATA)
    return Repository.on_hub("me/talk", None)


def test_a_long_read_takes_few_requests_and_fetches_nothing_twice(repository, hub):
    with repository.open("0.tar") as file:
        assert b"".join(iter(lambda: file.read(10_000), b"")) == DATA
    sizes = [request.bytes_sent for request in hub.requests if request.range]
    assert sum(sizes) == len(DATA)
    assert sizes[0] < 150_000
    assert len(sizes) < 20


def test_a_proxy_that_ignores_ranges_is_an_error_and_not_other_bytes(repository, hub):
    hub.fail("GET.*/resolve/", status=200, body=DATA)
    with repository.open("0.tar") as file:
        file.seek(1000)
        with pytest.raises(SoundscapeError, match="doesn't serve ranges"):
            file.read(10)
