"""From a PDF's positioned characters to prose and tables.

`drawn` (or `ocr`, for a scan) gives each page as fragments of text and ruled lines. `text` then leaves out
the `margins`, finds the `layout`, and joins what continues in the next column or on the next page.
"""
