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
HTTP_SETTINGS = {
    "stateless_http": True,
    "json_response": True,
    # The gate checks Host and Origin for every route.
    "transport_security": TransportSecuritySettings(enable_dns_rebinding_protection=False),
}


def new_server(name: str, instructions: str) -> Any:
    return Server(
        name, instructions=instructions, log_level="WARNING", **HTTP_SETTINGS if IS_VERSION_1 else {}
    )


def http_app(server: Any) -> Starlette:
    app: Starlette = server.streamable_http_app(**{} if IS_VERSION_1 else HTTP_SETTINGS)
    return app
