from celery import shared_task, signals

from memory_workers.tasks.base import WakeUp, current_backend


@shared_task(name="memory_workers.run", base=WakeUp)
def run() -> int:
    from memory_workers.runs import runner

    return runner.serve(current_backend())


@shared_task(name="memory_workers.resume", base=WakeUp)
def resume() -> int:
    from memory_workers.runs import resumer

    return resumer.resume(current_backend())["resumed"]


@signals.worker_ready.connect
def _resume_at_start_up(**_: object) -> None:
    resume.apply_async(queue="ticks")
