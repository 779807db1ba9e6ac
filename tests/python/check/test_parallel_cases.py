"""How `nock check` runs several cases at once."""

import functools
import os
import time

import pytest

from nock._check.case import run_cases
from nock._cli import check

# These cases use no device, so pytest's own process may fork them.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def test_cases_run_together_and_races_run_last_and_alone(tmp_path):
    def meet(own, other, journal):
        (tmp_path / own).touch()
        wait_for(tmp_path / other)

    def alone(journal):
        (tmp_path / "racing").touch(exist_ok=False)
        time.sleep(0.1)
        (tmp_path / "racing").unlink()

    cases = {
        "a/whole": functools.partial(meet, "a", "b"),
        "a/late": alone,
        "event/array": alone,
        "b/whole": functools.partial(meet, "b", "a"),
    }
    outcomes = list(check.run_all(cases, timeout=20, jobs=2))
    assert [each.name for each in outcomes] == ["a/whole", "b/whole", "a/late", "event/array"]
    assert {each.status for each in outcomes} == {"passed"}


def test_a_case_that_ended_behind_a_hang_is_no_hang():
    cases = {"hangs": lambda _: time.sleep(60), "ends": lambda _: None}
    assert [each.status for each in run_cases(cases, timeout=2, jobs=2)] == ["failed", "passed"]


def test_stopping_early_leaves_no_process(tmp_path):
    def hang(journal):
        (tmp_path / "pid").symlink_to(str(os.getpid()))
        time.sleep(60)

    def wait(journal):
        while not (tmp_path / "pid").is_symlink():
            time.sleep(0.01)

    outcomes = run_cases({"waits": wait, "hangs": hang}, timeout=20, jobs=2)
    next(outcomes)
    outcomes.close()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").readlink().name), 0)
