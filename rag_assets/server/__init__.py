"""The services: the HTTP API with its page, and MCP for agents."""
