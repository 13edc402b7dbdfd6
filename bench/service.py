"""What probes cost the example service under wrk, and what `probe slowest` takes for a million of its requests.

Usage: python3 bench/service.py FOLDER, where the folder has release builds of `probe` and `server`.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

PROBE, SERVER = (Path(sys.argv[1]).resolve() / name for name in ["probe", "server"])
ROUNDS = 20
# One does next to nothing, one computes, and one waits for its store.
ROUTES = ["/visits", "/primes/100000", "/items/1"]
REQUESTS = 1_000_000


@contextmanager
def started(*command: str | Path, **variables: str) -> Iterator[str]:
    """Gives the address that it prints."""
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield re.findall(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.kill()


def load(address: str, seconds: int, connections: int = 32) -> tuple[int, float]:
    """How many requests, and how many a second."""
    said = subprocess.check_output(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", address], text=True)
    return int(re.findall(r"(\d+) requests in", said)[0]), float(re.findall(r"Requests/sec:\s+([\d.]+)", said)[0])


def scrape(address: str) -> float:
    """Returns the seconds that it took."""
    began = time.monotonic()
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}/metrics").read()
    return time.monotonic() - began


def throughput(runs: str) -> None:
    """Both servers are under load at once, since the machine's speed drifts. So a scrape slows both, and is timed."""
    # On one core, where the scheduler shares the time out evenly.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    serve: list[str | Path] = [SERVER, "--listen=127.0.0.1:0"]
    with (
        started(*serve) as plain,
        started(*serve, PROBE_OUT=runs) as recorded,
        started(PROBE, "serve", runs, "--listen=0") as metrics,
        ThreadPoolExecutor() as pool,
    ):
        scrapes = []
        for route in ROUTES:
            losses = []
            for turn in range(ROUNDS):
                order = [plain, recorded][:: 1 if turn % 2 else -1]
                loads = {address: pool.submit(load, address + route, 1) for address in order}
                time.sleep(0.5)
                scrapes.append(scrape(metrics))
                losses.append(100 * (1 - loads[recorded].result()[1] / loads[plain].result()[1]))
            low, middle, high = quantiles(losses)
            print(f"{route}: {middle:.1f}% fewer requests a second, with quartiles of {low:.1f} and {high:.1f}")
    print(f"a scrape under that load: {1000 * median(scrapes):.1f} ms")


def slowest(runs: str) -> None:
    with started(SERVER, "--listen=127.0.0.1:0", PROBE_OUT=runs, PROBE_MODE="trace") as address:
        requests = 0
        while requests < REQUESTS:
            requests += load(f"{address}/items/1", 2, 500)[0]
    began = time.monotonic()
    command: list[str | Path] = [PROBE, "slowest", runs, "--filter=GET /items*"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    size = sum(path.stat().st_size for path in Path(runs).iterdir())
    print(
        f"slowest: {requests:,} requests of three polls and four regions, {size / 1e6:.0f} MB of trace, "
        f"{time.monotonic() - began:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"
    )


if __name__ == "__main__":
    for measure in [slowest, throughput]:
        with tempfile.TemporaryDirectory() as folder:
            measure(folder)
