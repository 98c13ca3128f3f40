"""RTF, OpenDocument and workbooks are read by anydoc. `blocks` writes what it finds as Markdown."""
