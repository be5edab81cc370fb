"""From a turn's words to claims: the rules, the model, and the gate that both must pass."""
