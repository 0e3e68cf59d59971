import time


def until(condition, what="a condition", timeout_s=60.0):
    """Wait for `condition()` to be true, and return it."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result
