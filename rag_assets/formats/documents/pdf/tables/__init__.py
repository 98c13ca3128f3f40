"""Finds tables by their borders (`ruled`) or by how their text lines up (`unruled`)."""
