"""What `make history` works out once is what a run would work out from the releases."""

import pytest

from opdocgen.changes.wording import lines
from opdocgen.history import published
from opdocgen.history.revisions import PublishedTimeline, Timeline
from opdocgen.model.release import Scope


def told(timeline, key):
    found = []
    for revision in timeline.revisions(key):
        entries = [
            (each.operator, each.old_version, each.new_version, lines(each.changes)) for each in revision.entries
        ]
        found.append((revision.arrival, entries, revision.operator))
    return found


@pytest.mark.parametrize("position", [10, -1])
def test_the_stored_revisions_are_current(position):
    wheel = list(published.wheels_of("onnxruntime").values())[position]
    stored = PublishedTimeline(Scope(), published.releases([wheel], Scope()))
    compared = Timeline(stored.releases)
    assert stored.keys == compared.keys
    assert len(stored.keys) > 100
    for key in stored.keys:
        assert told(stored, key) == told(compared, key), "run `make history`"
