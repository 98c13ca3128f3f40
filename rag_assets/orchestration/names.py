"""What one knowledge base's definitions are called, so that several can share a Dagster instance."""

from collections.abc import Sequence
from functools import cached_property

import dagster as dg

PARTITION_TAG = "dagster/partition"
# A partition that exists, and is red, only while something is wrong that belongs to no one tenant.
SETTINGS = "(settings)"


class Names:
    def __init__(self, key_prefix: str | Sequence[str] | None = None) -> None:
        self._prefix = key_prefix.split("/") if isinstance(key_prefix, str) else list(key_prefix or [])
        self.job = self.of("sync")

    def of(self, thing: str) -> str:
        return "_".join([*(self._prefix or ["rag"]), thing]).replace("-", "_").replace(".", "_")

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self._prefix, *asset.split("/")])

    @cached_property
    def tenants(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self.of("tenants"))
