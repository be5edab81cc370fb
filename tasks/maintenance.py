from celery import shared_task

from memory_workers.errors import Unavailable
from memory_workers.tasks.base import WakeUp, current_backend, current_worker


@shared_task(name="memory_workers.nightly", base=WakeUp)
def nightly() -> int:
    from memory_workers.maintenance.jobs import run_night

    return run_night(current_backend(), _stop_with_the_worker)


def _stop_with_the_worker(_done: float) -> None:
    if current_worker().stopping.is_set():
        raise Unavailable("The worker was stopped; the job goes on at a later check.")
