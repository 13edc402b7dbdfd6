"""Prometheus's own server and checker read our metrics. `prometheus.sh` runs this."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse
import urllib.request
from pathlib import Path

from recorded import Run

ROUTE = "GET /items/{id}"
DEADLINE_S = 120


class Prometheus(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.runs = Run(self.folder)

    def start(self, *command, **variables):
        process = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def address_of(self, process):
        return re.findall(r"http://([\d.:]+)", process.stdout.readline())[0]

    def start_service(self):
        self.service = self.start("server", "--listen=127.0.0.1:0", "--fault=slow-query", PROBE_OUT=str(self.folder))
        return self.address_of(self.service)

    def start_prometheus(self, target):
        scrape = {"job_name": "probe", "static_configs": [{"targets": [target]}]}
        (self.folder / "config").write_text(
            json.dumps({"global": {"scrape_interval": "250ms"}, "scrape_configs": [scrape]})
        )
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.api = f"127.0.0.1:{spare.getsockname()[1]}"
        options = {"config.file": self.folder / "config", "storage.tsdb.path": self.folder / "data"}
        options |= {"web.listen-address": self.api, "log.level": "error"}
        self.start("prometheus", *(f"--{name}={value}" for name, value in options.items()))
        self.wait_for("up", 1)

    def query(self, expression):
        url = f"http://{self.api}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return [float(found["value"][1]) for found in json.load(answer)["data"]["result"]]

    def wait_for(self, expression, value):
        end, found = time.monotonic() + DEADLINE_S, None
        while found != [value]:
            self.assertLess(time.monotonic(), end, f"{expression} is {found}, and not {value}")
            time.sleep(0.2)
            try:
                found = self.query(expression)
            except OSError as error:
                found = error

    def load(self, address, item, seconds):
        subprocess.run(["wrk", "-t1", "-c8", f"-d{seconds}s", f"http://{address}/items/{item}"], check=True)

    def route(self):
        while True:
            (row,) = (row for row in self.runs.report()["regions"] if row["name"] == ROUTE)
            if row["pending_calls"] == 0:
                return row

    def test_rates_and_quantiles_are_the_reports_also_across_a_restart(self):
        address = self.start_service()
        self.start_prometheus(self.address_of(self.start("probe", "serve", self.folder, "--listen=0")))
        calls, buckets = (f'probe_{name}{{region="{ROUTE}"}}' for name in ["calls_total", "latency_seconds_bucket"])
        self.load(address, 1, 1)
        first = self.route()["calls"]
        self.wait_for(calls, first)
        began = time.monotonic()
        time.sleep(1)
        # The slow item gets more than a hundredth of the requests, and far less than half.
        self.load(address, 7, 3)
        self.load(address, 1, 3)
        row = self.route()
        self.wait_for(calls, row["calls"])
        window_ms = round(1000 * (time.monotonic() - began))
        (rate,) = self.query(f"rate({calls}[{window_ms}ms])")
        self.assertAlmostEqual(rate * window_ms / 1000 / (row["calls"] - first), 1, delta=0.1)
        for quantile, key in [(0.5, "latency_p50_ns"), (0.99, "latency_p99_ns")]:
            (seconds,) = self.query(f"histogram_quantile({quantile}, {buckets})")
            print(f"{key}: {row[key] / 1e9} s in the report, {seconds} s in Prometheus")
            # A bucket's bounds are up to 1.28 times apart.
            self.assertAlmostEqual(seconds * 1e9 / row[key], 1, delta=0.28)

        self.service.kill()
        self.load(self.start_service(), 1, 1)
        self.wait_for(calls, row["calls"] + self.route()["calls"])
        self.assertEqual(self.query("sum(resets(probe_cpu_seconds_total[1h]) + resets(probe_calls_total[1h]))"), [0])
        self.assertEqual(self.query("min_over_time(up[1h])"), [1])

    def test_promtool_has_nothing_to_say(self):
        for command in [("server", "--requests=20"), ("counters", "few"), ("events", "tour"), ("odd_names",)]:
            with self.subTest(command):
                self.runs.record(*command)
                text = self.runs.export("prometheus").read_bytes()
                checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, check=False)
                self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, b""))
                self.assertIn(b"_total{", text)


if __name__ == "__main__":
    unittest.main()
