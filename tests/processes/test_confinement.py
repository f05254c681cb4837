import os
from pathlib import Path

import pytest

from tests.processes import jobs
from windag_desktop.processes import confinement
from windag_desktop.processes.confinement import Failure, confined


@pytest.fixture(autouse=True)
def fresh_processes_that_find_the_jobs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setattr(confinement, "_idle", [])


def test_one_process_serves_call_after_call_until_one_goes_wrong():
    first = confined(30, jobs.process_id)
    assert confined(30, jobs.process_id) == first != os.getpid()
    with pytest.raises(Failure, match="invalid literal"):
        confined(30, jobs.number, "x")
    assert confined(30, jobs.process_id) != first


def test_bytes_text_and_json_come_back_as_they_went():
    sent = bytes(range(256)), "a\nb\u2028é", {"a": [1, 2.5, None, "x"]}
    assert confined(30, jobs.echo, *sent) == sent
    assert confined(30, jobs.echo, b"", "caf\udce9.csv", None)[1].endswith(".csv")


@pytest.mark.parametrize(
    ("call", "reason"), [((0.2, jobs.sleep, 60), "over 0.2 s"), ((30, jobs.crash, 7), "status 7")]
)
def test_a_call_that_hangs_or_crashes_says_so_and_the_next_one_works(call, reason):
    with pytest.raises(Failure, match=reason):
        confined(*call)
    assert confined(30, jobs.number, "1") == 1


def test_an_argument_that_is_nested_too_deeply_to_send_says_so():
    nested = []
    for _ in range(20_000):
        nested = [nested]
    with pytest.raises(Failure, match="nested too deeply"):
        confined(30, jobs.echo, b"", "", nested)
