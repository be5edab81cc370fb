"""Claims in, facts out: the fold, its storage, and the ways to read and edit the result."""
