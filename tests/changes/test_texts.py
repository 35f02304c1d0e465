"""Changed texts, as a reader sees them."""

import json

import pytest

from tests.helpers.support import github, run, write


def diff(old, new, *options, **more):
    for name, doc in (("old.json", old), ("new.json", new)):
        write(name, json.dumps([{"name": "Op", "doc": doc, **more}]))
    return run("diff", "old.json", "new.json", *options).stdout


@pytest.mark.parametrize(
    ("old", "new", "level"),
    [
        ("Takes a tensor, and `axis`", "Takes the tensor and axis.", "compatible"),
        ("See [it](https://a.org/x) or https://a.org.", "See [it](https://b.org/y) or https://b.org.", "compatible"),
        ("The mode 'one'.Then stop", 'Mode "one". Then stop', "compatible"),
        ("In [0, r)", "In [0, r]", "review"),
        ("The default is -1.", "The default is 1.", "review"),
        ("The default is 1.5", "The default is 15", "review"),
        ("Transposes A first.", "Transposes first.", "review"),
        ("Y = A' * B", "Y = A * B", "review"),
        ("It is not sorted.", "It is sorted.", "review"),
    ],
)
def test_what_counts_as_wording(old, new, level):
    [change] = json.loads(diff(old, new, "--format", "json"))["changes"]
    assert (change["level"], change["old"], change["new"]) == (level, old, new)


def test_whole_sentences_with_the_changed_words_marked_and_folded_away():
    text = "It stays. It gives {} for $x^2$, see [this](https://example.org). It stays too."
    text += "\n\n| a | b |\n|-|-|\n| 1 | 2 |\n| 3 | {} |"
    [fold] = github(diff(text.format("one", "old"), text.format("two more", "new"))).select("li > details")
    assert not fold.has_attr("open")
    assert [p.get_text() for p in fold("p")] == [
        *("Was: It gives one for $x^2$, see this.", "Now: It gives two more for $x^2$, see this.", "Was:", "Now:")
    ]
    assert [each.get_text() for each in fold("strong")] == ["one", "two more", "old", "new"]
    assert [[cell.get_text() for cell in table("td")] for table in fold("table")] == [["3", "old"], ["3", "new"]]
    assert len(fold.select("a[href='https://example.org']")) == 2


def test_wording_and_marks_are_one_line():
    page = github(run("diff", 12, 13).stdout)
    lines = [item.get_text().strip() for item in page("li") if "differentiab" in item.get_text() and not item.details]
    named = dict(line.split(": ", 1) for line in lines)
    assert len(named) == len(lines) == 2
    assert named["some wording or differentiability marks change as well"].startswith("Abs, Add,")
    assert named["NegativeLogLikelihoodLoss 12 → 13"] == "only wording or differentiability marks change"
