"""For `celery --config celeryconfig` in a checkout. The configuration itself ships in the package."""

from memory_workers.celeryconfig import *  # noqa: F403
