import re
import shutil
from pathlib import Path

from stack import programs
from tests.deployment.manifests import write_rules

CASES = Path(__file__).with_name("alerts.yaml")


def test_each_alert_fires_on_its_fault_and_not_before(tmp_path):
    rules = write_rules(tmp_path)
    assert "SUCCESS" in programs.call(programs.promtool(), "check", "rules", rules)
    assert "SUCCESS" in programs.call(programs.promtool(), "test", "rules", shutil.copy(CASES, tmp_path))
    assert set(re.findall(r"alert: (\w+)", rules.read_text())) == set(
        re.findall(r'alertname="(\w+)"', CASES.read_text())
    )
