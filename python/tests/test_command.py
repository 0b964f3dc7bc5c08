"""The installed command, and that the package's results hold all that its records do."""

import dataclasses
import json
import signal
import subprocess
import sys
from pathlib import Path

import plansight
import pytest

COMMAND = Path(sys.executable).with_name("plansight")
JOIN = "SELECT n.name, count(*) FROM tpch.tiny.nation n JOIN tpch.tiny.region r USING (regionkey) WHERE r.name = 'ASIA'"
JOIN += " GROUP BY 1 LIMIT 3"
FLINK = {"dialect": "flink", "metadata": "examples/streams.sql"}
STREAM = "SELECT customer, count(*) FROM clicks GROUP BY customer"
POLICY = {
    "user": "north_analyst",
    "metadata": "examples/company/schema.sql",
    "config": "examples/company/plansight.toml",
}


def run(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8", check=False)


def flags(options):
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]


def assert_mirrors(result, record):
    if isinstance(record, dict):
        fields = {field.name.removesuffix("_"): getattr(result, field.name) for field in dataclasses.fields(result)}
        for key, value in record.items():
            assert_mirrors(fields.pop(key), value)
        assert not any(fields.values())
    elif isinstance(record, list):
        assert isinstance(result, tuple)
        for pair in zip(result, record, strict=True):
            assert_mirrors(*pair)
    else:
        assert result == record


@pytest.mark.parametrize(
    ("question", "settings", "options", "sql"),
    [
        ("inspect", {}, {}, JOIN),
        ("inspect", {}, {}, "SELECT seen FROM lake.web.events, lake.web.visits"),
        ("inspect", {}, {}, "CREATE TABLE lake.web.copy AS SELECT * FROM tpch.tiny.region"),
        ("inspect", {}, {}, "CREATE SCHEMA lake.web"),
        ("inspect", {"dialect": "hive"}, {}, "LOAD DATA INPATH '/raw' INTO TABLE web.hits"),
        ("check", POLICY | {"user": "marketer"}, {}, "SELECT * FROM lake.sales.newsletter"),
        ("explain", {}, {"stage": "ast"}, JOIN),
        ("explain", {}, {"stage": "logical"}, JOIN),
        ("explain", {}, {"stage": "distributed", "costs": True, "io": True, "trace": True}, JOIN),
        ("explain", {}, {}, "SHOW STATS FOR tpch.tiny.nation"),
        ("explain", FLINK, {}, STREAM),
        ("explain", FLINK, {"stage": "job"}, STREAM),
        ("explain", FLINK | {"mode": "batch"}, {}, "SELECT a, count(*) FROM (VALUES (1), (2)) AS t (a) GROUP BY a"),
        ("rewrite", {}, {"optimize": True}, JOIN),
        ("rewrite", POLICY, {}, "SELECT email FROM lake.sales.customers"),
    ],
)
def test_a_result_mirrors_its_record(question, settings, options, sql):
    record = json.loads(run(question, "--format=jsonl", *flags(settings | options), "-e", sql).stdout)
    del record["id"], record["line"]
    assert_mirrors(getattr(plansight.Session(**settings), question)(sql, **options), record)


@pytest.mark.parametrize("options", [{}, {"upstream": "mailing.address"}, {"downstream": "raw.orders", "depth": 1}])
def test_a_graph_mirrors_its_record(options):
    policy = {"rules": "examples/warehouse/rules.json", "groups": "examples/warehouse/groups.txt"}
    record = json.loads(run("lineage", "examples/warehouse", "--format=json", *flags(policy | options)).stdout)
    assert record.pop("version") == 1 and record["edges"]
    assert_mirrors(plansight.Session(**policy).lineage("examples/warehouse", **options), record)


def test_a_graph_has_the_programs_page():
    assert (
        plansight.lineage("examples/warehouse").html() == run("lineage", "examples/warehouse", "--format=html").stdout
    )


def test_the_exit_status_is_the_programs():
    assert [run("check", *it).returncode for it in (["-e", "SELECT 1"], ["-e", "SELECT x"], ["--nope"])] == [0, 1, 2]


def test_it_runs_as_a_module():
    shown = subprocess.check_output([sys.executable, "-m", "plansight", "--version"], text=True)
    assert shown == f"plansight {plansight.__version__}\n"


def test_ctrl_c_ends_it():
    with subprocess.Popen(
        [COMMAND, "check"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job inherits an ignored signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        # This is more than a pipe holds, so the native code is reading by the time it is written.
        process.stdin.write(b" " * 2**21)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT
        assert process.stderr.read() == b""
