"""The project in dbt/, built twice by a user whose rows are filtered."""

import os
import subprocess
import sys
from pathlib import Path

from clients import AMERICAS, column, rows
from servers import HERE


def test_a_project_builds_twice(gateway, direct, new_schema, tmp_path):
    name = new_schema("hive")
    settings = os.environ | {
        "GATEWAY_PORT": gateway.port,
        "SCHEMA": name.split(".")[1],
        "DBT_TARGET_PATH": str(tmp_path / "target"),
        "DBT_LOG_PATH": str(tmp_path / "logs"),
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    }

    def build(last_day):
        command = [Path(sys.executable).with_name("dbt"), "build", "--vars", f"last_day: {last_day}"]
        done = subprocess.run(command, cwd=HERE / "dbt", env=settings, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "PASS=6 WARN=0 ERROR=0 SKIP=0" in done.stdout
        return rows(direct, f"SELECT day, name, amount FROM {name}.daily_sales ORDER BY 1, 2")

    # The seed also has sales in Japan, which the filter on nation hides.
    first_day = [[1, "BRAZIL", 30], [1, "PERU", 5]]
    assert build(last_day=1) == first_day
    assert build(last_day=2) == [*first_day, [2, "CANADA", 7]]
    assert column(direct, f"SELECT name FROM {name}.nations ORDER BY 1") == AMERICAS
    assert column(direct, f"SHOW TABLES FROM {name}") == ["daily_sales", "named_sales", "nations", "sales"]
