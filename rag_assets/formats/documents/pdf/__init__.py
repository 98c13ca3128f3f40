"""From a PDF's positioned characters to prose: `fragments`, then `layout`, `paragraphs` and `hyphens`."""
