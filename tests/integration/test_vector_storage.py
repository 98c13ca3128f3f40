"""A served chunk's vector is stored once, and is still there for whatever needs it next."""

from datetime import UTC, datetime

import pytest

from tests.support.project import DOCS, FILLER

GATES, FERRIES = "Gates open at nine.", "Ferries leave at ten."


def spare_vectors(project):
    return project.sql("SELECT count(*) FROM rag.vectors")[0][0]


@pytest.fixture
def loaded(project):
    project.tenant("other", DOCS)
    project.write("docs/a.md", GATES)
    project.write("docs/b.md", FERRIES)
    project.kb.sync()
    assert spare_vectors(project) == 0
    project.service.texts.clear()
    return project


def test_a_copy_and_a_revert_reuse_the_served_vector(loaded):
    loaded.write("docs/copy.md", GATES)
    loaded.write("docs/b.md", "Ferries are cancelled.")
    assert loaded.sync(dry_run=True).embedded_texts == loaded.sync().embedded_texts == 1
    loaded.write("docs/b.md", FERRIES)
    assert loaded.sync().embedded_texts == 0
    assert loaded.served() == loaded.from_scratch()


def test_the_past_is_searched_by_vector_while_an_edit_waits_for_the_model(loaded):
    loaded.write("docs/a.md", f"# One\n\n{GATES}{FILLER}\n\n# Two\n\nTrams stop at eleven.{FILLER}")
    loaded.sync()
    before = datetime.now(UTC)
    loaded.write("docs/a.md", f"# One\n\n{GATES}{FILLER}\n\n# Two\n\nBuses run all night.{FILLER}")
    loaded.service.fail(401)
    loaded.sync(failing=True)
    loaded.service.heal()
    for word in ("Gates", "Trams"):
        hits = loaded.kb.search(word, "acme", mode="vector", as_of=before, k=3)
        assert [hit.distance is not None for hit in hits if word in hit.content] == [True]


def test_a_full_sync_drops_the_copies_that_a_change_of_model_leaves(loaded):
    loaded.configure(embedding={"model": "large", "dimensions": 96})
    loaded.kb.sync()
    assert spare_vectors(loaded) == 8
    loaded.kb.sync(full=True)
    assert spare_vectors(loaded) == 4  # the old model's, until a prune
    assert loaded.kb.verify().violations == []
