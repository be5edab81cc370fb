from celery import shared_task, signals

from memory_workers.masking import Masker
from memory_workers.runs import resumer, runner
from memory_workers.settings import Settings
from memory_workers.tasks.base import WakeUp, current_backend


@shared_task(name="memory_workers.run", base=WakeUp)
def run() -> int:
    return runner.serve(current_backend())


@shared_task(name="memory_workers.resume", base=WakeUp)
def resume() -> int:
    return resumer.resume(current_backend())["resumed"]


@signals.worker_before_create_process.connect
def _compile_masking_patterns(**_: object) -> None:
    """Once, in the parent. Or each child would do it between its first side effect and the commit of the result."""
    Masker(Settings.load()).mask("")


@signals.worker_ready.connect
def _resume_at_start_up(**_: object) -> None:
    resume.apply_async(queue="ticks")
