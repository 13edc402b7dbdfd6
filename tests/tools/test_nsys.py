"""What the real `nsys` records of programs that forward to NVTX. `nsys.sh` runs this."""

import os
import sqlite3
import subprocess
import tempfile
import unittest
from collections import Counter, namedtuple
from contextlib import closing
from pathlib import Path

MARK, PUSHED, STARTED = 34, 59, 60
STEP = "fn forward::step(times: u32)"
OPTIONS = ["-t", "nvtx", "-s", "none", "--cpuctxsw=none", "--resolve-symbols=false", "--export", "sqlite"]
# Only a registered string has a `textId`.
EVENTS = """select eventType, value, start, end, globalTid, coalesce(endGlobalTid, globalTid), color
            from NVTX_EVENTS join StringIds on textId = StringIds.id order by start"""

Event = namedtuple("Event", "kind name start end thread end_thread colour")


def profile(*command, **variables):
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | (variables or {"PROBE_FORWARD": "nvtx"})
        arguments = [os.environ["NSYS"], "profile", *OPTIONS, "-o", "out", *command]
        result = subprocess.run(arguments, cwd=directory, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        with closing(sqlite3.connect(Path(directory, "out.sqlite"))) as database:
            return [Event(*row) for row in database.execute(EVENTS)]


def counts(events, kind=PUSHED):
    return Counter(event.name for event in events if event.kind == kind)


class Rust(unittest.TestCase):
    def test_ranges_and_marks_have_their_counts_threads_and_colours(self):
        events = profile("forward", "tour")
        once = dict.fromkeys(["main", "Nested", "carrier", "zero\\0byte größe"], 1)
        self.assertEqual(counts(events), once | {STEP: 2, "leaf": 3, "task": 2})
        self.assertEqual((counts(events, MARK), counts(events, STARTED)), ({"Tick": 1}, {"Apart": 2}))
        first, second = (event for event in events if event.name == STEP)
        self.assertNotEqual(first.thread, second.thread)
        for leaf in (event for event in events if event.name == "leaf"):
            step = first if leaf.thread == first.thread else second
            self.assertTrue(step.start < leaf.start < leaf.end < step.end)
        apart = {(event.thread, event.end_thread) for event in events if event.kind == STARTED}
        self.assertEqual(apart, {(first.thread, second.thread)})
        names, colours = ({getattr(event, key) for event in events} for key in ["name", "colour"])
        self.assertEqual((len(colours), len({(event.name, event.colour) for event in events})), (len(names),) * 2)

    def test_recursion_skips_only_the_eleventh_entry_and_none_after_a_long_call(self):
        self.assertEqual(counts(profile("forward", "recursion")), {"recurse": 10})
        self.assertEqual(counts(profile("forward", "long-then-recursion")), {"recurse": 12})

    def test_what_is_open_at_exit_is_ended(self):
        outer, inner, apart = profile("forward", "exit")
        self.assertEqual([outer.name, inner.name, apart.name], ["outer", "inner", "Apart"])
        self.assertTrue(inner.start < inner.end < outer.end < apart.end)


class C(unittest.TestCase):
    def test_both_interfaces_are_recorded_under_drhooks_variables(self):
        drhook = {"DR_HOOK": "1", "DR_HOOK_NVTX": "1"}
        self.assertEqual(counts(profile("nsys_ranges", **drhook)), {"main": 1, "step": 3, "recurse": 10})
        self.assertEqual(counts(profile("nsys_ranges", "long", **drhook)), {"main": 1, "step": 3, "recurse": 12})
        fewer = profile("nsys_ranges", **drhook, DR_HOOK_NVTX_SPAM_CALL_COUNT="2", DR_HOOK_NVTX_SPAM_WT="1e3")
        self.assertEqual(counts(fewer), {"main": 1, "step": 2, "recurse": 2})


if __name__ == "__main__":
    unittest.main()
