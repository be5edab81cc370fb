from celery import shared_task

from memory_workers.tasks.base import WakeUp, current_backend


@shared_task(name="memory_workers.sample", base=WakeUp)
def sample() -> int:
    from memory_workers.operations import overview

    return overview.sample(current_backend()).backlog
