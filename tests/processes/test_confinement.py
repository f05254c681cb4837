import os
import time

import pytest

from windag_desktop.processes.confinement import Failure, confined


def test_one_process_serves_call_after_call_until_one_goes_wrong():
    first = confined(30, os.getpid)
    assert confined(30, os.getpid) == first != os.getpid()
    with pytest.raises(Failure, match="invalid literal"):
        confined(30, int, "x")
    assert confined(30, os.getpid) != first


@pytest.mark.parametrize(
    ("call", "reason"), [((0.2, time.sleep, 60), "over 0.2 s"), ((30, os._exit, 7), "status 7")]
)
def test_a_call_that_hangs_or_crashes_says_so_and_the_next_one_works(call, reason):
    with pytest.raises(Failure, match=reason):
        confined(*call)
    assert confined(30, abs, -1) == 1


def test_an_argument_that_is_nested_too_deeply_to_send_says_so():
    nested = []
    for _ in range(20_000):
        nested = [nested]
    with pytest.raises(Failure, match="nested too deeply"):
        confined(30, len, nested)
