"""Forgetting moves rows out of the live tables at once, so no read needs a filter. Snapshots allow an undo."""
