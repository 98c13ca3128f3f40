import dagster as dg
import pytest

from rag_assets import build_definitions
from rag_assets.orchestration.checks import CHECKS
from rag_assets.pipeline.stages import STAGES
from tests.support.dagster import Daemon


@pytest.fixture
def daemon(project, instance):
    project.write("docs/a.md", "# Rota\n\nThe pager is amber.")
    daemon = Daemon(project, instance)
    daemon.tick()
    return daemon


def materialized(result):
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {event.asset_key.path[-1]: event for event in events}


def failed_checks(result):
    return {check.check_name for check in result.get_asset_check_evaluations() if not check.passed}


def test_a_run_materialises_every_asset_with_counts_and_data_versions(project, daemon):
    first, again = materialized(result := daemon.run("acme")), materialized(daemon.run("acme"))
    assert list(first) == ["docs", *STAGES] and len(result.get_asset_check_evaluations()) == len(CHECKS)
    assert failed_checks(result) == set()
    changes = first["document_records"].metadata["what changed"].records
    assert [record.data for record in changes] == [
        {"source": "docs", "path": "a.md", "logical_id": "a", "change": "added"}
    ]
    assert first["embeddings"].metadata["embedded_characters"].value == len("# Rota\n\nThe pager is amber.")
    assert project.kb.lineage(project.kb.search("pager")[0].chunk_id).run_id == result.run_id

    project.write("docs/a.md", "The pager is green.")
    edited = materialized(daemon.run("acme"))
    versions = [
        {name: run[name].tags["dagster/data_version"] for name in STAGES} for run in (first, again, edited)
    ]
    assert versions[0] == versions[1]
    changed = {name for name in STAGES if versions[2][name] != versions[0][name]}
    assert changed >= {"raw_sources", "document_records", "chunks", "embeddings", "served_chunks"}
    assert changed.isdisjoint({"structured_records", "graph_nodes", "served_model"})


def test_each_asset_can_be_materialised_alone(project, daemon):
    for name in STAGES:
        assert project.serves("amber") == (name in ("served_model", "served_chunks", "search_index"))
        assert list(materialized(daemon.run("acme", asset_selection=[dg.AssetKey(name)]))) == [name]
    assert project.serves("amber") and daemon.due() == []


def test_checks_fail_for_their_own_faults(project, daemon):
    project.write("docs/b.md", "See [a](a.md).")
    project.write("docs/c.md", "Steady.")
    daemon.run("acme")
    (project.folder / "docs/a.md").unlink()
    project.write("docs/broken.pdf", "not a PDF")
    result = daemon.run("acme")
    assert result.success and failed_checks(result) == {
        "no_source_failures",
        "all_documents_read",
        "no_dangling_edges",
    }
    project.sql("DELETE FROM rag_chunks WHERE logical_id = 'b'; UPDATE rag.records SET closed_at = NULL")
    assert {"chunks_match_records", "windows_are_sound"} <= failed_checks(daemon.run("acme"))


def test_an_outage_fails_the_run_and_leaves_embeddings_unmaterialised(project, daemon):
    project.tenant("acme", *project.config["tenants"]["acme"]["sources"], max_lag="0s")
    project.service.fail(401)
    result = daemon.run("acme")
    assert not result.success and "embeddings" not in materialized(result)
    assert failed_checks(result) == {"all_embedded", "lag_within_limit"}


def test_a_bad_row_of_a_query_fails_a_check_and_not_the_run(project, daemon):
    query = "SELECT 1 AS id UNION SELECT NULL"
    project.tenant(
        "acme",
        {
            "name": "ops",
            "kind": "table",
            "url": project.url,
            "query": query,
            "entity_type": "item",
            "key": "id",
        },
    )
    result = daemon.run("acme")
    assert result.success and failed_checks(result) == {"no_source_failures", "all_rows_read"}


def test_the_launchpad_can_allow_a_mass_deletion(project, daemon):
    daemon.run("acme")
    (project.folder / "docs/a.md").unlink()
    assert not daemon.run("acme").success
    assert daemon.run("acme", {"ops": {"rag_stages": {"config": {"allow_mass_delete": True}}}}).success
    assert project.served() == {}


def test_the_schedule_asks_for_a_full_sync_of_each_tenant(project, daemon):
    daemon.run("acme")
    project.sql("DELETE FROM rag_chunks")
    context = dg.build_schedule_context(daemon.instance, repository_def=daemon.defs.get_repository_def())
    (request,) = daemon.defs.schedules[0].evaluate_tick(context).run_requests
    assert daemon.run(request.partition_key, request.run_config).success and project.serves("amber")


def test_definitions_merge_into_another_code_location(project, instance):
    @dg.asset(deps=[["kb", "embeddings"]])
    def chunks():
        pass

    theirs = dg.Definitions([chunks], executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(
        theirs, *(build_definitions(project.path, prefix) for prefix in ("kb", "wiki"))
    )
    dg.Definitions.validate_loadable(merged)
    project.write("docs/a.md", "Text.")
    (result,) = Daemon(project, instance, "kb").step().values()
    assert materialized(result)["chunks"].asset_key.path == ["kb", "chunks"]


def test_the_command_line_leaves_a_run_in_dagster_failed_or_not(project, instance):
    project.write("docs/a.md", "Text.")
    project.run("sync")
    project.write("docs/a.md", "More text.")
    project.service.fail(401)
    assert "HTTP 401" in project.run("sync", exits=1).stderr
    assert [run.status.value for run in instance.get_runs()] == ["FAILURE", "SUCCESS"]
    assert project.sql("SELECT to_regclass('public.runs'), to_regclass('rag_dagster.runs') IS NULL") == [
        (None, False)
    ]
