from tests.support.dagster import Daemon, why_it_failed
from tests.support.project import DOCS


def test_the_launchpad_changes_the_model_for_a_tenant_that_has_left(project, instance):
    project.tenant("leaver", DOCS)
    project.write("docs/a.md", "Gates open at nine.")
    project.kb.sync()
    del project.config["tenants"]["leaver"]
    project.configure(embedding={"model": "large"})
    daemon = Daemon(project, instance)
    daemon.tick()

    assert "`change_model: true`" in why_it_failed(daemon.run("acme"))
    assert daemon.run("acme", {"ops": {"rag_stages": {"config": {"change_model": True}}}}).success
    assert project.sql("SELECT DISTINCT metadata ->> 'embed_model' FROM rag_chunks") == [("large",)]
