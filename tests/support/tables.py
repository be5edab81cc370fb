"""Looking for words in the whole database."""


def tables_holding(backend, words):
    with backend.connect() as connection:
        tables = connection.exec_driver_sql("SELECT relname FROM pg_stat_user_tables").scalars().all()
        search = "SELECT 1 FROM {} t WHERE strpos(t::text, %s) > 0"
        return [table for table in tables if connection.exec_driver_sql(search.format(table), (words,)).first()]
