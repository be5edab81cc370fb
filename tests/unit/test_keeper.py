from hypothesis import given
from hypothesis import strategies as st

from memory_workers.local.keeper import FIRST_DELAY_SECONDS, LONGEST_DELAY_SECONDS, STEADY_SECONDS, next_delay

delays = st.floats(0, LONGEST_DELAY_SECONDS)


@given(delays, st.floats(0, STEADY_SECONDS, exclude_max=True))
def test_a_process_that_keeps_dying_young_waits_longer_each_time_up_to_a_limit(last, lived):
    delay = next_delay(last, lived)
    assert FIRST_DELAY_SECONDS <= delay <= LONGEST_DELAY_SECONDS
    assert delay > last or delay == LONGEST_DELAY_SECONDS


@given(delays, st.floats(min_value=STEADY_SECONDS))
def test_a_process_that_ran_steadily_is_restarted_at_once(last, lived):
    assert next_delay(last, lived) == FIRST_DELAY_SECONDS
