"""Everything that reads a knowledge base. It needs no configuration file, and only a reader's rights."""
