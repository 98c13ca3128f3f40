import pytest

from rag_assets.deployment import Deployment
from rag_assets.orchestration.instance import URL_VARIABLE, open_instance


@pytest.fixture
def instance(project, monkeypatch):
    """Dagster's storage, in the project's database."""
    monkeypatch.setenv(URL_VARIABLE, "restored afterwards")
    with open_instance(Deployment(project.path)) as opened:
        yield opened
