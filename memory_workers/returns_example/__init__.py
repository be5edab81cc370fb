"""A customer's return in four steps, whose worker dies just after the refund. The demo and examples/ share it."""
