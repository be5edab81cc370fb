"""A child process that never outlives its parent."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

# Only the parent holds the guard's standard input open, so `read` returns however the parent ends, even by SIGKILL.
GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")
POLL_SECONDS = 0.02


class Process:
    """Runs in a process group of its own, so that Ctrl-C reaches only the parent, which chooses the stopping order."""

    stop_signal = signal.SIGTERM

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        environment: Mapping[str, str] | None = None,
        log: Path | None = None,
        folder: Path | None = None,
    ) -> None:
        self.name = name
        self.command = command
        self.environment = environment
        self.log = log
        self.folder = folder
        self._guard: subprocess.Popen[bytes] | None = None
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        """None unless it is running or paused."""
        return self._child.pid if self._child and self._child.poll() is None else None

    @property
    def running(self) -> bool:
        return self.pid is not None

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    def start(self) -> None:
        if not self.running:
            self._spawn(self.command, self._new_group())

    def ask_to_stop(self) -> None:
        self.resume()
        if self._child:
            self._child.send_signal(self.stop_signal)

    def stop(self, patience: float = 5) -> None:
        stop_together([self], patience)

    def restart(self) -> None:
        self.stop()
        self.start()

    def kill(self) -> None:
        """SIGKILL for the process and all that it started."""
        self._signal_family(signal.SIGKILL)
        if self._guard:
            with suppress(ProcessLookupError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
            self._guard = None
        if self._child:
            self._child.wait()

    def pause(self) -> None:
        """Freezes it with its connections open, as a hung host would look."""
        self._signal_family(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal_family(signal.SIGCONT)

    def read_log(self) -> str:
        return self.log.read_text(errors="replace") if self.log and self.log.exists() else ""

    def _new_group(self) -> int:
        self.kill()
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        return self._guard.pid

    def _spawn(self, command: Sequence[str | Path], leader: int, **options: Any) -> subprocess.Popen[bytes]:
        with self.log.open("ab") if self.log else nullcontext() as log:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment,
                cwd=self.folder,
                process_group=leader,
                **options,
            )
        return self._child

    def _signal_family(self, number: signal.Signals) -> None:
        # Signalling the group is not enough: each Postgres backend starts a session of its own.
        if pid := self.pid:
            for member in [pid, *children_of(pid)]:
                with suppress(ProcessLookupError):
                    os.kill(member, number)


def stop_together(processes: Sequence[Process], patience: float) -> None:
    """Asks all to stop, and kills whatever is left after `patience` seconds."""
    for process in processes:
        process.ask_to_stop()
    wait_until(lambda: not any(process.running for process in processes), patience)
    for process in processes:
        process.kill()


def children_of(pid: int) -> Iterator[int]:
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            _state, parent, *_ = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == pid:
                yield int(folder.name)


def wait_until(holds: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
