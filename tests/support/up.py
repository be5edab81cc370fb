"""`memory-workers up`, as an operator runs it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from memory_workers.local.process import children_of
from memory_workers.settings import PREFIX, Settings
from tests.support.system import PATIENT
from tests.support.waiting import eventually


class Up:
    def __init__(self, folder, program=(sys.executable, "-m", "memory_workers"), **overrides):
        given = {"home": str(folder / "home"), "http_port": 0, **PATIENT, **overrides}
        self.settings = Settings.load(**given)
        self._program = list(program)
        self._log = folder / "up.log"
        self._options = {"cwd": folder, "env": os.environ | {PREFIX + k.upper(): str(v) for k, v in given.items()}}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()

    def start(self):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*self._program, "up"], stdout=log, stderr=log, start_new_session=True, **self._options
            )
        try:
            eventually(lambda: "Ready" in self.log() or self.process.poll() is not None, 120)
            assert self.process.poll() is None
        except AssertionError:
            self.crash()
            raise

    def crash(self):
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
        print(self.log())

    def family(self):
        members = [self.process.pid] if self.process.poll() is None else []
        for member in members:
            members.extend(children_of(member))
        return members

    def pid_of(self, word):
        return next((pid for pid in children_of(self.process.pid) if word in command_line(pid)), None)

    def log(self):
        return self._log.read_text()

    def cli(self, *arguments):
        return self.run(*self._program, *arguments)

    def run(self, *command):
        return subprocess.run(command, capture_output=True, text=True, timeout=180, **self._options)


def command_line(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""
