"""A web page in two steps: find its `main_content`, then write that as `markdown`."""
