"""Steps that leave a run in each state that calls for a person."""

from memory_workers.runs.steps import step


@step(idempotent=True)
def find_the_order(run):
    return {"order": "7731", "amount": 249}


@step()
def agree_a_day(run):
    return run.ask("Which day suits you for the pickup?")


@step()
def pay_back(run):
    raise TimeoutError


@step()
def send_the_notice(run):
    run.fail("The mail service refused the message.")
