"""The four steps of a return. Each says how it can be recovered, which depends on the service behind it."""

from typing import Any

from memory_workers.returns_example import shop
from memory_workers.runs.steps import StepContext, step

PLAN = ["look_up_order", "book_pickup", "refund", "send_notice"]


@step(idempotent=True)
def look_up_order(run: StepContext) -> Any:
    """It only reads."""
    return shop.get(f"/orders/{run.inputs['order']}") or run.fail("The shop has no such order.")


@step()
def book_pickup(run: StepContext) -> Any:
    """Say that the courier cannot be asked about a booking: after a crash in here, a person decides."""
    day = run.inputs.get("day") or run.ask("Which day shall we collect it?")
    return shop.post(f"/pickups/{run.request_id}", {"day": day})


def find_refund(request_id: str) -> Any:
    return shop.get(f"/refunds/{request_id}")


@step(probe=find_refund)
def refund(run: StepContext) -> Any:
    """A second call would pay twice, so after a crash the payment service is asked first."""
    order = run.outputs["look_up_order"]
    return shop.post(f"/refunds/{run.request_id}", {"amount": order["amount"], "currency": order["currency"]})


@step(idempotent=True)
def send_notice(run: StepContext) -> Any:
    """The notice service drops a request id that it has seen."""
    return shop.post(f"/notices/{run.request_id}", {"text": f"Refund {run.outputs['refund']['reference']} is paid."})
