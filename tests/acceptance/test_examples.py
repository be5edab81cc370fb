import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.fake_model import FakeModel

EXAMPLES = Path(__file__).parents[2] / "examples"
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")


def run(system, *command, stdin="", **variables):
    environment = {**system.environment, **variables}
    return subprocess.run(command, env=environment, input=stdin, capture_output=True, text=True, timeout=120)


def test_the_chatbot_is_told_of_earlier_chats_and_of_this_one(system):
    user = uuid.uuid4().hex
    system.memory.remember(user, "I am allergic to peanuts")
    with FakeModel(reply=lambda messages: "Try a lentil soup.") as model:
        service = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "fake"}
        said = "I live in Leeds\n\nWhat can I cook?\n"
        done = run(system, sys.executable, EXAMPLES / "chatbot.py", user, "fake", stdin=said, **service)
    assert (done.returncode, done.stdout.count("> Try a lentil soup.")) == (0, 2), done.stderr
    assert all(words in model.prompts[1] for words in ("peanuts", "Leeds", "lentil soup"))
    system.settle()
    assert "Leeds" in [fact.value for fact in system.memory.facts(user)]


@needs_node
def test_a_turn_from_node_becomes_a_fact(system):
    user = uuid.uuid4().hex
    done = run(system, "node", EXAMPLES / "publisher.mjs", user, "s1", "我住在北京")
    assert done.returncode == 0, done.stderr
    system.settle()
    assert [(fact.value, fact.sources) for fact in system.memory.facts(user)] == [("北京", [done.stdout.strip()])]


@needs_node
def test_the_node_publisher_fails_when_redis_refuses(system):
    wrong = {"MEMORY_WORKERS_REDIS_URL": system.settings.redis_url.replace("@", "x@")}
    done = run(system, "node", EXAMPLES / "publisher.mjs", "u1", "s1", "hello", **wrong)
    assert (done.returncode, done.stdout) == (1, "")
    assert "WRONGPASS" in done.stderr
