"""The stages that a turn goes through, and the loop that every worker runs them in."""
