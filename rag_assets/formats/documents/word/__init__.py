"""The parts of a Word file: its `package`, and the `styles` and `numbering` that paragraphs refer to."""
