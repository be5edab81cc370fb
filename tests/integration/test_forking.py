import multiprocessing

from sqlalchemy import text


def served_by(backend):
    with backend.connect() as connection:
        return connection.scalar(text("SELECT pg_backend_pid()"))


def test_a_forked_child_neither_shares_nor_closes_its_parents_connection(backend):
    parents, forking = served_by(backend), multiprocessing.get_context("fork")
    told = forking.SimpleQueue()
    child = forking.Process(target=lambda: told.put(served_by(backend)))
    child.start()
    child.join()
    assert child.exitcode == 0
    assert told.get() != parents == served_by(backend)
