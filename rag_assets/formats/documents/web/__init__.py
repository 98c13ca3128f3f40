"""HTML as Markdown. `page` has the steps in order."""
