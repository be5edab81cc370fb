"""Schemathesis against the running API: requests made from /openapi.json, valid and invalid."""

import json
import subprocess
import sys

import pytest

from memory_workers.operations.keys import create_key
from tests.support.web import furnish

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.parametrize("real_ids", [False, True], ids=["made-up ids", "real ids"])
def test_no_request_gets_a_5xx_or_a_reply_that_the_schema_does_not_describe(start_system, scratch, real_ids):
    system = start_system()
    key = create_key(system.backend, system.memory.tenant, "operator")
    options = [f"--checks={CHECKS}", "--max-examples=100", "--seed=1", "--request-timeout=120", "--no-color"]
    if real_ids:  # made-up ones are turned away with a 404 before most of the code is reached
        ids = furnish(system.memory)
        real = {"user_id": ids.user, "fact_id": ids.fact, "run_id": ids.asking, "session_id": "s", "event_id": "said"}
        lines = [f'"path.{name}" = {json.dumps(value)}' for name, value in real.items()]
        (scratch / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        options += [f"--exclude-operation-id={name}" for name in ("erase", "reject", "cancel_run")]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{system.http_url}/openapi.json", *options]
    done = subprocess.run(
        [*command, f"--header=Authorization: Bearer {key}"], cwd=scratch, text=True, capture_output=True
    )
    print(done.stdout, done.stderr)
    assert (done.returncode, "generated" in done.stdout) == (0, True)
    assert "request failed" not in system["http"].read_log()
