import pytest

from tests.chaos.rig import CLIENT_FAULTS, SERVER_FAULTS
from tests.chaos.run import run
from tests.chaos.workload import WEIGHTS


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_operation_under_every_fault_leaves_no_anomaly():
    faults = CLIENT_FAULTS | SERVER_FAULTS
    report = run(seed=1, operations=2_500, faults=len(faults), clients=2)
    assert not report.anomalies, str(report)
    assert report.faults.keys() == faults.keys()
    assert report.operations.keys() == {*WEIGHTS, "handler"}
