"""The work still owed, as rows in Postgres: jobs, the leases on them, and the dead letters."""
