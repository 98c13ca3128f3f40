"""Keyword search: spellings, phrases and titles."""

import random

import pytest

from tests.support.project import DOCS, FILLER

# A text, one that is like it, and queries that must prefer the first.
SPELLINGS = {
    "wifi": ("Join the Wi-Fi in the lobby.", "Wi and fi.", ["wifi", "WiFi", "Wi-Fi"]),
    "email": ("Send an email.", "Send a letter.", ["e-mail"]),
    "plus": ("The driver is written in C++.", "C is short.", ["C++", "c++"]),
    "sharp": ("The portal is written in C#, mostly.", "C it is.", ["C#"]),
    "department": ("Ask the IT desk for one.", "It is a desk.", ["IT", "it", "IT desk"]),
    "version": ("Upgrade to v3.7.2 today.", "Of 3, 7 and 2.", ["3.7.2", "v3.7.2"]),
    "package": ("Install python-3.11.4 first.", "Python 3.11 or 4.", ["3.11.4"]),
    "camel": ("Call getUserName on the HTTPServer.", "Get one.", ["user name", "server", "getusername"]),
    "grouped": ("It cost £41,900.50 in all.", "Of 41 and 900.", ["41900", "41900.50"]),
    "ungrouped": ("We sold 1250000 pins.", "Of 1 and 250.", ["1250000"]),
    "spaced": ("Il pèse 86\u202f400 kg.", "Of 86 or 400.", ["86400"]),
    "measure": ("Use a 17mm bolt.", "Use 17 bolts.", ["17 mm", "17mm"]),
    "apart": ("Load 64 kWh first.", "Load 64 first.", ["64kWh"]),
    "dotted": ("Post to the U.A.E. by air.", "Post by air.", ["UAE", "uae"]),
    "undotted": ("Ask the NHS or the W.H.O. first.", "Ask who is first.", ["N.H.S.", "WHO"]),
    "soft": ("Clean the life\xadboats.", "A life of boats.", ["lifeboat"]),
    "entity": ("Oil the row&shy;locks.", "A row of locks.", ["rowlock"]),
    "degree": ("She has a B.Sc. in it.", "She has one.", ["BSc"]),
    "thai": ("พนักงานมีสิทธิลาพักร้อนปีละสิบวัน", "โรงอาหารเปิดตอนเที่ยง", ["ลาพักร้อน", "พนักงาน"]),
}


def keywords(project, query, **options):
    return project.found(query, mode="lexical", **options)


def test_words_are_found_however_they_are_spelled(project):
    for name, (text, decoy, _) in SPELLINGS.items():
        project.write(f"docs/{name}.md", f"---\ntitle: Note\n---\n{text}")
        project.write(f"docs/not_{name}.md", f"---\ntitle: Note\n---\n{decoy}")
    project.sync()
    wanted = {query: [name] for name, (_, _, queries) in SPELLINGS.items() for query in queries}
    assert {query: keywords(project, query)[:1] for query in wanted} == wanted
    assert "ungrouped" in keywords(project, "1,250,000")
    assert keywords(project, "WHERE IS IT THEN") == []


def test_part_of_a_german_compound_is_found_after_the_word_itself(project):
    project.tenant("acme", DOCS, language="german")
    for name, text in [("a", "Den Urlaubsantrag senden."), ("b", "Den Antrag senden."), ("c", "Kantine.")]:
        project.write(f"docs/{name}.md", text)
    project.sync()
    assert (keywords(project, "Urlaub"), keywords(project, "Anträge")) == (["a"], ["b", "a"])


def test_a_quoted_phrase_is_required_by_keywords_and_comes_first_in_hybrid(project):
    project.write("docs/apart.md", "Leave annual or leave annual reports.")
    project.write("docs/phrase.md", f"Book Annual\nleave early, to be or not to be (C++).{FILLER}")
    project.write("docs/longer.md", "Semiannual leaves.")
    project.write("docs/named.md", "---\ntitle: Sick pay\n---\n员工每年享有带薪年假。")
    project.sync()
    assert keywords(project, "annual leave")[0] == "apart"
    for query in ['"annual leave"', "“annual leave” reports", '"to be or not to be"', '"book" "be (c++"']:
        assert keywords(project, query) == ["phrase"], query
    assert keywords(project, '"sick pay"') == keywords(project, '"带薪年假"') == ["named"]
    assert keywords(project, '"leave book"') == keywords(project, '"[a-z]*"') == []
    assert "apart" in keywords(project, 'reports on 27" and 32" screens')
    assert project.found('"annual leave"')[:2] == ["phrase", "apart"]
    assert len(project.found('"leave book"')) == 4


@pytest.mark.parametrize("when", ["as_of", "known_at"])
def test_every_chunk_is_found_by_the_title_or_file_name_that_it_had_then(project, when):
    project.configure(chunking={"title": False})  # so that the same chunks outlive a title
    body = f"## One\n\nGates{FILLER}\n\n## Two\n\nDoors{FILLER}"
    project.write("docs/otter-report_2024.txt", "Nothing to see.")
    times = []
    for title in ("Heron", "Vole"):
        project.write("docs/a.md", f"---\ntitle: {title}\n---\n{body}")
        embedded = project.sync().embedded_texts
        times += project.sql("SELECT now()")[0]
    assert embedded == 0
    assert (keywords(project, "vole"), keywords(project, "heron")) == (["a", "a"], [])
    assert [keywords(project, title, **{when: times[0]}) for title in ("vole", "heron")] == [[], ["a", "a"]]
    assert "Doors" in project.kb.search("vole doors", mode="lexical")[0].content
    assert [hit.source_path for hit in project.kb.search("otters", mode="lexical")] == [
        "otter-report_2024.txt"
    ]
    assert keywords(project, "txt") == []


def test_titles_follow_a_change_of_language(project):
    project.write("docs/a.md", "---\ntitle: Cantavam\n---\nTexto.")
    project.sync()
    project.tenant("acme", DOCS, language="portuguese")
    project.sync()
    assert keywords(project, "cantar") == ["a"]


def test_among_many_chunks_with_common_words_the_best_are_found_and_none_is_lost(project):
    """The rows are equally long, so more of a query's words, or the same ones more often, must rank higher."""
    chance, common = random.Random(1), ["otter", "heron", "badger", "stoat", "lynx", "marten", "vole", "wren"]
    rows = [[*chance.sample(common, 4), "pad", "pad", "pad", "pad"] for _ in range(2200)]
    rows[700] = ["otter"] * 8
    rows[800] = ["otter", "heron"] * 4
    rows[900] = common
    lines = "".join(f"{number},{' '.join(row)},{number % 100}\n" for number, row in enumerate(rows))
    project.write("rows.csv", f"id,text,part\n{lines}")
    table = {"name": "rows", "kind": "table", "path": "rows.csv", "entity_type": "row", "key": "id"}
    project.tenant("acme", table | {"embed": True, "template": "{text}"})
    project.sync(at="2021-01-01")

    def found(query, **options):
        return [int(name[4:]) for name in project.found(query, mode="lexical", **options)]

    for moment in ({}, {"as_of": "2022-01-01"}):
        assert [found(query, k=1, **moment) for query in ("otter", "otter heron", " ".join(common))] == [
            [700],
            [800],
            [900],
        ]
    for query in (chance.sample(common, size) for size in (1, 2, 3, 4)):
        matching = {number for number, row in enumerate(rows) if set(row) & set(query)}
        assert all(
            set(query) <= set(rows[number])
            for number in found(" ".join(query), k=10)
            if number not in (700, 800)
        )
        assert set(found(" ".join(query), k=3000)) == matching
        assert set(found(" ".join(query), k=30, where={"part": 7})) == {
            number for number in matching if number % 100 == 7
        }


def test_a_phrase_of_common_words_is_found_whether_many_chunks_have_it_or_one(project):
    texts = ["the otter and a heron"] * 2400 + ["the otter, the otter and a heron", "a heron of the otter"]
    project.write("rows.csv", "id,text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(texts)))
    table = {"name": "rows", "kind": "table", "path": "rows.csv", "entity_type": "row", "key": "id"}
    project.tenant("acme", table | {"embed": True, "template": "{text}"})
    project.sync()
    many = project.found('"the otter"', mode="lexical", k=10)
    assert len(many) == 10 and many[0] == "row_2400"
    assert project.found('"heron of the otter"', mode="lexical") == ["row_2401"]
    assert len(project.found('"otter and a heron"', mode="lexical", k=3000)) == 2401


def test_the_very_words_of_the_question_come_before_a_text_that_repeats_one_of_them(project):
    project.write("docs/a.md", "Badges expire after ninety days, said Tom.")
    project.write("docs/b.md", "Days expire, and so do ninety badges of days.")
    project.sync()
    assert keywords(project, "badges expire after ninety days") == ["a", "b"]


def test_words_in_the_order_of_the_question_come_first(project):
    project.write("docs/a.md", "Leave the annual report at the desk.")
    project.write("docs/b.md", "Report the annual leave at the desk.")
    project.sync()
    assert keywords(project, "annual report") == ["a", "b"]
    assert keywords(project, "annual leave") == ["b", "a"]
