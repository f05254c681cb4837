import pytest

from tests.benchmarks import kills


@pytest.mark.parametrize("seed", [3, 4, 5, 14])
def test_a_killed_run_resumes_with_nothing_repeated_half_landed_or_left_running(windag, seed):
    windag.server.script = kills.script
    assert kills.kill_and_resume(seed, windag.folder, windag.server)
