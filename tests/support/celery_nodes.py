"""pytest-celery without Docker: its nodes stand on our own processes."""

from memory_workers.local.process import Process


class ProcessContainer:
    """The part of a container that pytest-celery's nodes use."""

    def __init__(self, process: Process, url=None):
        self.process = process
        self.name = process.name
        self.celeryconfig = {"url": url, "host_url": url}

    @property
    def status(self):
        return "running" if self.process.running else "exited"

    def ready(self):
        return self.process.running

    def logs(self):
        return self.process.read_log()

    def kill(self, signal):
        {"SIGKILL": self.process.kill, "SIGTERM": self.process.stop}[signal]()

    def restart(self, timeout):
        self.process.stop(patience=timeout)
        self.process.start()

    def reload(self):
        """Nothing is cached."""

    def teardown(self):
        """The system that owns the process stops it."""
