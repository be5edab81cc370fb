"""The read path: routes a query, ranks what is remembered and fits it into a prompt."""
