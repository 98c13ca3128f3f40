"""The services: MCP for agents."""
