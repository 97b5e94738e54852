import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are not ours to commit."""
    if not (folder := os.environ.get("KAVOSH_DATA")):
        pytest.skip("set KAVOSH_DATA to the folder of public data sets (docs/development.md)")
    return Path(folder)


@pytest.fixture(autouse=True)
def no_mrjob_conf(monkeypatch):
    monkeypatch.setenv("MRJOB_CONF", os.devnull)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that is skipped has failed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


# Programs that tests start. The search for doctests would run them, by importing them.
collect_ignore = ["released/write_fixtures.py", "runners/troubled_python.py", "stores/twin_attempts.py", "support"]

# Or AWS's library would ask a metadata address for keys.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
