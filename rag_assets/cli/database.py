"""The `db` commands."""

from argparse import Namespace
from contextlib import closing

from rag_assets.cli.output import show
from rag_assets.deployment import Deployment
from rag_assets.errors import RagAssetsError
from rag_assets.store import embedded, migrations
from rag_assets.store.database import Database
from rag_assets.store.queries import grants


def url(arguments: Namespace) -> None:
    deployment = Deployment(arguments.config)
    if arguments.dagster:
        from rag_assets.orchestration.instance import prepared_storage_url

        address = prepared_storage_url(deployment)
    else:
        address = deployment.database_url()
    show(arguments, {"url": address}, lambda _: [address])


def stop(arguments: Namespace) -> None:
    stopped = embedded.stop(Deployment(arguments.config).state_dir)
    show(
        arguments,
        {"stopped": stopped},
        lambda _: ["Stopped." if stopped else "No embedded server is running."],
    )


def migrate(arguments: Namespace) -> None:
    with closing(Database.connect(Deployment(arguments.config).database_url())) as db:
        applied = migrations.migrate(db)
    show(
        arguments, {"applied": applied}, lambda _: [f"Applied {name}." for name in applied] or ["Up to date."]
    )


def grant_reader(arguments: Namespace) -> None:
    role = arguments.role
    with Deployment(arguments.config).connect() as db:
        unconfined = grants.is_unconfined(db, role=role)
        if unconfined is None:
            raise RagAssetsError(f"There is no role {role!r}. Create it first, with CREATE ROLE … LOGIN.")
        if unconfined:
            raise RagAssetsError(
                f"Row-level security does not confine {role!r}, so it would see every tenant. "
                "Use a role that is not a superuser, has no BYPASSRLS and is not a member of the owner."
            )
        grants.grant_reader(db, role=role)
    show(arguments, {"granted": role}, lambda _: [f"{role} can now read the tenant named by app.tenant_id."])
