"""A dlt resource as a source. dlt follows the service's pages, and rag-assets keeps the history."""

from dlt.sources.rest_api import rest_api_resources


def tickets(base_url):
    (resource,) = rest_api_resources(
        {
            "client": {"base_url": base_url, "paginator": {"type": "json_link", "next_url_path": "next"}},
            "resources": [{"name": "tickets", "endpoint": {"path": "tickets", "data_selector": "results"}}],
        }
    )
    return resource
