"""Dates that records carry themselves. `sync(at=…)` stands in for the clock, so no test waits."""

import random
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest

from rag_assets import RagAssetsError
from tests.support.crashes import crashing
from tests.support.project import DOCS

DATED = {"valid_from": "effective", "valid_to": "expires"}
PRICES = {
    "name": "prices",
    "kind": "table",
    "path": "prices.csv",
    "entity_type": "price",
    "key": "item",
} | DATED


def day(number):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=number)


def write_policy(project, text, name="meals", **dates):
    header = "".join(f"{key}: {value}\n" for key, value in dates.items())
    project.write(f"docs/{name}.md", f"---\n{header}---\n{text}")


def windows(project, logical_id):
    return [(version.valid_from, version.valid_to) for version in project.kb.history(logical_id)]


def test_a_future_change_waits_in_status_and_then_starts_at_its_date_even_if_its_source_is_down(project):
    project.tenant("acme", DOCS | DATED)
    write_policy(project, "Forty euros.", effective="2020-01-01")
    project.sync(at=day(5))
    write_policy(project, "Fifty euros.", effective="11 January 2020")
    assert project.sync(at=day(6)).changed == 0
    (waiting,) = project.kb.status().tenants["acme"].waiting
    assert (waiting.logical_id, waiting.valid_from, project.serves("Fifty")) == ("meals", day(10), False)
    assert [event.change for event in project.kb.changes()] == ["added"]

    (project.folder / "docs").rename(project.folder / "elsewhere")
    assert project.sync(at=day(12), failing=True).changed == 1
    assert windows(project, "meals") == [(day(0), day(10)), (day(10), None)]
    assert project.serves("Fifty") and not project.kb.status().tenants["acme"].waiting


def test_expiry_is_no_mass_deletion_and_takes_edges_along(project):
    project.tenant("acme", PRICES | {"edges": [{"relation": "SOLD_AT", "to": "shop_{shop}"}]})
    project.write("prices.csv", "item,shop,effective,expires\ntea,north,2020-01-02,2020-01-08\n")
    project.sync(at=day(3))
    assert project.sync(at=day(20)).deleted == 2
    assert (
        windows(project, "price_tea")
        == windows(project, "price_tea_SOLD_AT_shop_north")
        == [(day(1), day(7))]
    )
    assert project.sync(at=day(21), full=True).added == 0


def test_nodes_and_edges_take_their_dates_from_properties(project):
    project.tenant("acme", {"name": "org", "kind": "graph", "path": "org.yaml"} | DATED)
    project.write(
        "org.yaml",
        "nodes:\n- {logical_id: ada, properties: {effective: 2020-01-02}}\n- {logical_id: ops}\n"
        "edges:\n- {from_id: ada, relation: LEADS, to_id: ops, properties: {effective: 2020-01-03, expires: 2020-01-05}}\n",
    )
    project.sync(at=day(9))
    assert windows(project, "ada") + windows(project, "ada_LEADS_ops") == [(day(1), None), (day(2), day(4))]


def test_a_date_before_the_current_version_counts_from_when_it_was_seen_and_is_warned_of(project):
    project.tenant("acme", DOCS | DATED)
    write_policy(project, "Forty euros.", effective="2020-01-05")
    project.sync(at=day(9))
    write_policy(project, "Fifty euros.", effective="2020-01-02")
    (warning,) = project.sync(at=day(10)).warnings
    assert warning.startswith("docs/meals.md: Its date is before 2020-01-05")
    assert windows(project, "meals") == [(day(4), day(10)), (day(10), None)]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        ({"effective": "soon"}, "is not a date"),
        ({"effective": "03/04/2020"}, "date_order"),
        ({"effective": "2020-02-01", "expires": "2020-01-01"}, "is not after its `effective`"),
        ({"effective": "[2020"}, "front matter cannot be read"),
    ],
)
def test_a_bad_date_fails_its_record_alone(project, dates, cause):
    project.tenant("acme", DOCS | DATED)
    write_policy(project, "Forty euros.")
    project.sync()
    write_policy(project, "Fifty euros.", **dates)
    write_policy(project, "Gates.", name="other")
    report = project.sync(failing=True)
    assert [(failure.path, cause in failure.reason) for failure in report.failures] == [("meals.md", True)]
    assert (report.added, project.serves("Forty")) == (1, True)


@dataclass
class Stated:
    word: str
    start: int | None
    end: int | None


@dataclass
class Version:
    stated: Stated
    since: int
    until: int | None = None


class Oracle:
    """One record's history, by the rules in the manual."""

    def __init__(self):
        self.versions, self.waiting, self.read = [], None, None

    def sync(self, now, stated):
        if self.waiting and self.waiting.start <= now:
            self.expire(self.waiting.start - 0.5)
            self.begin(self.waiting, now)
            self.waiting = None
        self.expire(now)
        if stated != self.read:
            self.read, self.waiting = stated, None
            if stated is None:
                self.close(now)
            elif stated.start is not None and stated.start > now:
                self.waiting = stated
            else:
                self.begin(stated, now)
        self.expire(now)

    def begin(self, stated, now):
        last = self.versions[-1] if self.versions else None
        is_new = stated.start is not None and (not last or last.since < stated.start != last.stated.start)
        since = max(stated.start if is_new else now, (last and last.until) or -99)
        if stated.end is None or stated.end > since:
            self.close(since)
            self.versions.append(Version(stated, since))
        elif last:
            self.close(stated.end if stated.end > last.since else now)

    def expire(self, now):
        if self.versions and (end := self.versions[-1].stated.end) is not None and end <= now:
            self.close(end)

    def close(self, at):
        if self.versions and self.versions[-1].until is None:
            self.versions[-1].until = at

    def words_at(self, time):
        """A version's own end is known with it, before a sync has closed it."""
        ends = [v.stated.end if v.until is None else v.until for v in self.versions]
        return [
            v.stated.word
            for v, end in zip(self.versions, ends, strict=True)
            if v.since <= time < (end or 999)
        ]


def save_all(project, stated):
    def dates(found):
        return [
            "" if number is None else day(number).date().isoformat() for number in (found.start, found.end)
        ]

    rows = [
        ",".join([key, found.word, *dates(found)]) for key, found in stated.items() if found and key in "xy"
    ]
    project.write("prices.csv", "\n".join(["item,word,effective,expires", *rows, ""]))
    for key in "ab":
        (project.folder / f"docs/{key}.md").unlink(missing_ok=True)
        if found := stated.get(key):
            write_policy(
                project, found.word, key, **dict(zip(("effective", "expires"), dates(found), strict=True))
            )


@pytest.mark.parametrize("seed", range(4))
def test_random_dates_give_what_the_rules_say_at_every_time_and_as_known_at_every_time(project, seed):
    chance = random.Random(seed)
    project.tenant("acme", DOCS | DATED, PRICES | {"embed": True, "template": "{word}"})
    oracles, stated, known, crashes = {key: Oracle() for key in "abxy"}, {}, {}, 0
    # Syncs fall on multiples of four days and dates on odd days, so that no window is empty.
    for now in range(40, 88, 4):
        for key in chance.sample("abxy", chance.randint(0, 3)):
            start = chance.choice([None, *range(now - 11, now + 12, 2)])
            end = chance.choice([None, None, (start or now - 5) + chance.choice([2, 6, 12])])
            stated[key] = None if chance.random() < 0.15 else Stated(f"{key}{now}", start, end)
        save_all(project, stated)
        if now % 12 == 0:
            with crashing(chance.randint(30, 110)) as crash:
                project.kb.sync(at=day(now), allow_mass_delete=True, full=True)
            crashes += bool(crash.fired_in)
        if now % 12 or crash.fired_in:
            project.sync(at=day(now), allow_mass_delete=True)
        for key, oracle in oracles.items():
            oracle.sync(now, stated.get(key))
        known[project.sql("SELECT clock_timestamp()")[0][0]] = deepcopy(oracles)

    assert crashes and project.kb.verify().violations == []
    for known_at, then in list(known.items())[1::2]:
        for time in range(31, 95, 6):
            when = {"as_of": day(time), "known_at": known_at}
            expected = sorted(word for oracle in then.values() for word in oracle.words_at(time))
            records = project.kb.records(**when)
            assert (
                sorted(r.content if r.kind == "document" else r.fields["word"] for r in records) == expected
            )
            assert (
                sorted(hit.content for hit in project.kb.search("a", mode="vector", k=20, **when)) == expected
            )


def test_an_expired_row_that_is_erased_or_pruned_stays_away(project):
    project.tenant("acme", PRICES)
    rows = "item,effective,expires\ntea,2020-01-01,2020-02-01\nrum,2020-01-01,2020-04-01\n"
    project.write("prices.csv", rows)
    project.sync()
    with pytest.raises(RagAssetsError, match="--suppress"):
        project.kb.erase("price_rum")
    project.kb.erase("price_rum", suppress=True)
    project.kb.prune(before="2020-03-01")
    project.write("prices.csv", f"{rows}milk,2020-01-01,\n")
    project.sync()
    assert project.sql("SELECT logical_id FROM rag_records") == [("price_milk",)]
