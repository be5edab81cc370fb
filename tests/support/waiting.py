import time


def eventually(holds, seconds=30, otherwise="it never happened"):
    """Calls `holds` until it returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline, f"after {seconds} s: {otherwise}"
        time.sleep(0.05)
    return result
