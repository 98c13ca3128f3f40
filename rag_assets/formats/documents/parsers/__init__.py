"""One module for each format, named in `registry.PARSERS`."""
