"""What differs between versions 1 and 2 of the MCP library. langchain-mcp-adapters needs version 1."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette

IS_VERSION_1 = version("mcp").startswith("1.")
PACKAGE = "mcp.server.fastmcp" if IS_VERSION_1 else "mcp.server.mcpserver"
Server: Any = getattr(import_module(PACKAGE), "FastMCP" if IS_VERSION_1 else "MCPServer")
Context: Any = import_module(PACKAGE).Context
ToolError: type[Exception] = import_module(f"{PACKAGE}.exceptions").ToolError
INPUT_SCHEMA = "inputSchema" if IS_VERSION_1 else "input_schema"
HTTP_SETTINGS = {
    "stateless_http": True,
    "json_response": True,
    # The gate checks Host and Origin for every route.
    "transport_security": TransportSecuritySettings(enable_dns_rebinding_protection=False),
}


class StrictServer(Server):  # type: ignore[misc]
    """The library drops an argument that a tool does not take, and so answers another question."""

    async def list_tools(self) -> Any:
        tools = await super().list_tools()
        for tool in tools:
            getattr(tool, INPUT_SCHEMA)["additionalProperties"] = False
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        takes = {tool.name: getattr(tool, INPUT_SCHEMA)["properties"] for tool in await self.list_tools()}
        if name in takes and (unknown := sorted(arguments.keys() - takes[name])):
            raise ToolError(f"{name} has no argument {unknown[0]!r}. It takes: {', '.join(takes[name])}.")
        return await super().call_tool(name, arguments, *rest, **options)


def new_server(name: str, instructions: str) -> Any:
    return StrictServer(
        name, instructions=instructions, log_level="WARNING", **HTTP_SETTINGS if IS_VERSION_1 else {}
    )


def http_app(server: Any) -> Starlette:
    app: Starlette = server.streamable_http_app(**{} if IS_VERSION_1 else HTTP_SETTINGS)
    return app
