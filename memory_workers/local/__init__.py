"""Everything on one machine: embedded Postgres and Redis, and the supervisor behind `memory-workers up`."""
