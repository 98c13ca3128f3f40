"""A database's vectors are all of one model, which changes only when that is meant."""

import pytest

from rag_assets.errors import EmbeddingUnavailable
from tests.support.embedding_service import EmbeddingService
from tests.support.project import DOCS

GATES = "Gates open at nine."
BOATS = "Boats leave at ten."
TRAMS = "Trams stop at eleven."


@pytest.fixture
def loaded(project):
    project.write("docs/gates.md", GATES)
    project.sync()
    return project


@pytest.fixture
def elsewhere():
    with EmbeddingService() as service:
        yield service


@pytest.fixture
def second_file(loaded):
    """It has another model, and not the tenant that is loaded."""
    loaded.write("play/boats.md", BOATS)
    loaded.config["tenants"] = {}
    loaded.tenant("sandbox", DOCS | {"path": "play"})
    loaded.configure(embedding={"model": "large"})
    return loaded


def forget_fingerprint(project):
    """Earlier releases took none."""
    project.sql("UPDATE rag.models SET settings = settings - 'fingerprint'")


def finds_exactly(project, text):
    return project.kb.search(text, "acme", mode="vector")[0].distance == pytest.approx(0, abs=1e-3)


def models(project):
    found = project.sql(
        "SELECT DISTINCT metadata ->> 'embed_model' FROM rag_chunks WHERE embedding IS NOT NULL"
    )
    return [name for (name,) in found]


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_new_address_is_used_only_if_it_leads_to_the_same_model(loaded, elsewhere, upgraded):
    if upgraded:
        forget_fingerprint(loaded)
    elsewhere.weights = "other"
    loaded.configure(embedding={"base_url": elsewhere.base_url})
    assert "another model" in loaded.sync(failing=True).failures[0].reason
    loaded.write("docs/trams.md", TRAMS)
    assert loaded.sync(failing=True).embedded_texts == 0
    assert finds_exactly(loaded, GATES)

    elsewhere.heal()
    loaded.service.fail(404)
    assert loaded.sync().embedded_texts == 1
    assert finds_exactly(loaded, GATES) and finds_exactly(loaded, TRAMS)


def test_the_failure_goes_when_the_address_is_put_back(loaded, elsewhere):
    elsewhere.weights = "other"
    loaded.configure(embedding={"base_url": elsewhere.base_url})
    loaded.sync(failing=True)
    loaded.configure(embedding={"base_url": loaded.service.base_url})
    assert loaded.sync().failures == []


@pytest.mark.parametrize("upgraded", [False, True])
def test_another_model_at_the_same_address_is_neither_mixed_in_nor_searched_with(loaded, upgraded):
    if upgraded:
        forget_fingerprint(loaded)
    loaded.service.weights = "other"
    loaded.write("docs/trams.md", TRAMS)
    assert "embedding.version" in loaded.sync(failing=True).failures[0].reason
    with pytest.raises(EmbeddingUnavailable, match="another model"):
        loaded.found("gates", mode="vector")

    loaded.configure(embedding={"version": "2"})
    assert loaded.sync().embedded_texts == 2
    assert finds_exactly(loaded, GATES) and finds_exactly(loaded, TRAMS)


def test_a_running_application_notices_another_model_with_no_sync(loaded, monkeypatch):
    assert finds_exactly(loaded, GATES)
    loaded.service.weights = "other"
    monkeypatch.setattr("rag_assets.providers.base.TRUSTED_SECONDS", 0)
    with pytest.raises(EmbeddingUnavailable, match="another model"):
        loaded.found("gates", mode="vector")


def test_another_files_address_is_sent_no_text_of_a_tenant_that_it_lacks(second_file, elsewhere):
    elsewhere.weights = "other"
    second_file.configure(embedding={"model": "small", "base_url": elsewhere.base_url})
    assert "not known to be the same" in second_file.sync("sandbox", failing=True).failures[0].reason
    assert elsewhere.requests == []


def test_a_file_that_lacks_a_tenant_does_not_redirect_its_searches(second_file, elsewhere):
    second_file.configure(embedding={"model": "small", "base_url": elsewhere.base_url})
    assert "--change-model" in second_file.sync("sandbox").warnings[0]
    assert finds_exactly(second_file, GATES) and elsewhere.texts == [BOATS]
    assert second_file.sync("sandbox", change_model=True).warnings == []
    assert finds_exactly(second_file, GATES) and elsewhere.texts == [BOATS, GATES]


def test_a_file_that_lacks_a_tenant_does_not_change_its_model(second_file):
    before = second_file.served("acme")
    second_file.service.requests.clear()
    for dry_run in (True, False):
        report = second_file.sync("sandbox", failing=True, dry_run=dry_run)
        (failure,) = report.failures
        assert "acme" in failure.reason and "--change-model" in failure.reason and "2 texts" in failure.reason
        assert (report.model_change, report.embedded_texts) == (None, 0)
    assert (second_file.served("acme"), second_file.service.requests) == (before, [])
    assert second_file.found("boats", "sandbox", mode="lexical") == ["boats"]

    second_file.configure(embedding={"model": "small"})
    assert second_file.sync("sandbox").embedded_texts == 1


def test_change_model_changes_it_once_and_says_what_that_costs(second_file):
    second_file.sync("sandbox", failing=True)
    planned = second_file.sync("sandbox", change_model=True, dry_run=True).model_change
    assert (planned.tenants, planned.texts, planned.characters) == (2, 2, len(GATES + BOATS))
    assert models(second_file) == ["small"]
    printed = second_file.run("sync", "--direct", "--change-model").stdout
    assert f"from {planned.served} to {planned.wanted} for all tenants (2): 2 texts to embed" in printed
    assert models(second_file) == ["large"]
    assert second_file.sync("sandbox").model_change is None

    second_file.configure(embedding={"model": "small"})
    second_file.sync("sandbox", change_model=True)
    second_file.configure(embedding={"model": "large"})
    second_file.sync("sandbox", failing=True)
    assert models(second_file) == ["small"]


def test_change_model_for_one_of_the_files_tenants_counts_for_the_others(second_file):
    second_file.tenant("trial", DOCS | {"path": "play"})
    second_file.sync("trial", failing=True)
    second_file.sync("sandbox", change_model=True)
    assert models(second_file) == ["small"]
    second_file.sync("trial")
    assert models(second_file) == ["large"]


def test_a_file_with_every_tenant_changes_the_model_and_says_so(loaded):
    loaded.configure(embedding={"model": "large"})
    planned = loaded.sync(dry_run=True).model_change
    assert (planned.served, planned.wanted, planned.texts) == ("openai:small:64:1", "openai:large:64:1", 1)
    assert loaded.sync().model_change == planned
    assert models(loaded) == ["large"]
