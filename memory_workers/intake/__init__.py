"""From the Redis streams to the Postgres inbox: validate, mask, commit, and only then acknowledge."""
