"""A program written against a release keeps working: names may be added, but none removed or changed."""

import pytest

from tests.released import observe
from tests.released.pins import RELEASES, breaks

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_functions_take_the_same_arguments(release):
    assert list(breaks(observe.read_pin(release / "functions.json.gz"), observe.functions())) == []


def test_commands_take_the_same_arguments_and_flags(release):
    assert list(breaks(observe.read_pin(release / "commands.json.gz"), observe.commands())) == []


def test_returned_objects_have_the_same_attributes_and_methods(release, tmp_path, chat):
    now = observe.objects(release, tmp_path, chat)
    assert list(breaks(observe.read_pin(release / "objects.json.gz"), now)) == []


def test_json_has_the_same_fields_and_keys_have_the_same_checksums(release, tmp_path, chat):
    then, now = observe.read_pin(release / "documents.json.gz"), observe.documents(release, tmp_path, chat)
    assert list(breaks(then["fields"], now["fields"])) == []
    assert now["keys_sha256"] == then["keys_sha256"]
