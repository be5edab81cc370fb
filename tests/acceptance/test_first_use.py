import os
import subprocess
import sys

import pytest

HEAVY = ("sqlalchemy", "psycopg", "celery", "numpy", "openai", "tiktoken", "ctranslate2")


def run(*arguments, folder, **settings):
    environment = os.environ | {f"MEMORY_WORKERS_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=600)


def test_recording_loads_neither_a_model_nor_the_database_layer(backend, scratch):
    program = (
        "import sys, memory_workers; memory_workers.Memory().record('u', 's', 'user', '你好'); print(*sys.modules)"
    )
    loaded = run("-c", program, folder=scratch, redis_url=backend.settings.redis_url).stdout.split()
    assert "redis" in loaded
    assert set(HEAVY).isdisjoint(loaded)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "memory-workers up"),
        ({"max_attempts": "many"}, "MEMORY_WORKERS_MAX_ATTEMPTS"),
        ({"database_url": "mysql://localhost/db"}, "must look like postgresql://"),
        ({"database_url": "postgres://u:secret@127.0.0.1:1/db"}, "Postgres did not answer"),
    ],
)
def test_a_wrong_setting_or_an_absent_server_gives_one_line_of_advice(scratch, settings, advice):
    done = run("-m", "memory_workers", "facts", "u", folder=scratch, home=scratch / "home", **settings)
    [line] = done.stderr.splitlines()
    assert (done.returncode, advice in line, "secret" in line) == (1, True, False)


def test_the_demo_tells_its_whole_story(scratch):
    done = run("-m", "memory_workers", "demo", folder=scratch)
    assert done.returncode == 0, done.stderr
    story = " ".join(done.stdout.split())
    for words in ("superseded User lives in Leeds", "refused", "remembered 用户住在上海", "Bristol: 0", "resumed"):
        assert words in story
    city, follow_up = (block.partition("</memory>")[0] for block in story.split("<memory>")[1:3])
    assert ("Bristol" in city, "Leeds" in city, "SO7741902" in follow_up) == (True, False, True)
    assert "WB-7730194" in story.partition("40 turns back")[2]
