"""Perfetto's own trace processor reads back what was recorded. `perfetto.sh` runs this."""

import csv
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from perfetto_query import Trace
from recorded import Run

THREAD_SLICES = "slice s join thread_track on s.track_id = thread_track.id join thread using (utid)"


class Exports(unittest.TestCase):
    def setUp(self):
        self.recorded = Run(Path(self.enterContext(tempfile.TemporaryDirectory())))

    def open(self, *options):
        trace = self.enterContext(Trace(self.recorded.export("perfetto", *options)))
        self.assertEqual(trace.errors(), [])
        return trace

    def script(self):
        subprocess.run(["scripted_run", self.recorded.directory], check=True)

    def rows(self, trace, sql):
        return [tuple(row.values()) for row in trace.query(sql)]

    def test_heat_has_the_reports_names_counts_and_times(self):
        self.recorded.record("heat")
        report, trace = self.recorded.report(), self.open()
        slices = trace.query("""
            select name, category, count(*) calls, sum(dur) total_ns, max(dur) max_ns, sum(dur - inside) self_ns
            from (select s.name, category, dur, coalesce(inside, 0) inside from slice s left join
                  (select parent_id, sum(dur) inside from slice group by parent_id) c on c.parent_id = s.id)
            group by name""")
        slices = {row["name"]: row for row in slices}
        self.assertCountEqual(slices, [region["name"] for region in report["regions"]])
        self.assertEqual({region["level"] for region in report["regions"]}, {0, 1, 2, 3})
        # Each timestamp is rounded to a nanosecond, where the report rounds once.
        rounding = sum(region["calls"] for region in report["regions"])
        for region in report["regions"]:
            with self.subTest(region["name"]):
                found = slices[region["name"]]
                self.assertEqual((found["calls"], found["category"]), (region["calls"], region["category"]))
                self.assertAlmostEqual(found["total_ns"], region["total_ns"], delta=region["calls"] + 4)
                self.assertAlmostEqual(found["max_ns"], region["max_ns"], delta=1)
                self.assertAlmostEqual(found["self_ns"], region["self_ns"], delta=rounding)
        (process,) = report["processes"]
        self.assertCountEqual(
            self.rows(trace, "select t.name, p.name p, pid from thread t join process p using (upid) where pid > 0"),
            [(thread["name"], "heat", process["pid"]) for thread in process["threads"]],
        )
        size = (self.recorded.directory / "export.perfetto").stat().st_size
        self.assertLess(size, 50e6, "the example's finest trace should open quickly in a viewer")

    def test_a_task_is_one_slice_with_its_polls(self):
        self.recorded.record("server", "--requests=50")
        (route,) = (row for row in self.recorded.report()["regions"] if row["name"] == "GET /items/{id}")
        tasks = """select count(*) calls, sum(dur) latency_ns, sum(polls) polls, sum(busy) total_ns from slice task join
            (select parent_id, count(*) polls, sum(dur) busy from slice where name = 'poll' group by parent_id) inside
            on inside.parent_id = task.id where task.name = 'GET /items/{id}'"""
        (found,) = self.open().query(tasks)
        self.assertEqual([found["calls"], found["polls"]], [route["calls"], route["polls"]])
        for key in ["latency_ns", "total_ns"]:
            self.assertAlmostEqual(found[key], route[key], delta=route["polls"] + 10)
        (part,) = self.open("--from", "10ms", "--to", "40ms").query(tasks)
        self.assertIn(part["calls"], range(1, route["calls"]))

    def test_odd_names_arrive_unchanged(self):
        names = json.loads(self.recorded.record("odd_names"))
        found = self.rows(self.open(), f"select s.name, thread.name t from {THREAD_SLICES} where category = 'odd'")
        self.assertCountEqual(found, [(name, name) for name in names])

    def test_a_selection_nests_as_its_csv_does(self):
        self.script()
        for options in [(), ("--from", "210ns", "--to", "505ns"), ("--min-duration", "30ns"), ("--filter", "-*main")]:
            with self.subTest(options), self.recorded.export("csv", *options).open() as file:
                rows = csv.DictReader(file)
                expected = [(row["name"], int(row["begin_ns"]), int(row["end_ns"]), int(row["depth"])) for row in rows]
                self.assertGreater(len(expected), 4)
                found = self.rows(self.open(*options), "select name, ts, ts + dur, depth from slice")
                self.assertCountEqual(found, expected)

    def test_fields_are_typed_arguments(self):
        self.script()
        trace = self.open("--to", "900ns")

        def arguments(name, time):
            sql = f"""select substr(key, 7), value_type, coalesce(int_value, real_value, string_value) from slice
                      join args using (arg_set_id) where name = '{name}' and ts = {time} and key glob 'debug.*'"""
            return {key: (kind, value) for key, kind, value in self.rows(trace, sql)}

        sample = {
            "signed": ("int", -5),
            "wide": ("string", str(2**64 - 1)),
            "float": ("real", 0.1),
            "flag": ("bool", 1),
            "text": ("string", "a\nb"),
            "list[0]": ("uint", 8),
            "list[1]": ("uint", 9),
            "maybe": ("string", "None"),
        }
        steal = {
            "target": ("uint", 3),
            "outcome": ("uint", 2),
            "outcome_": ("string", "success"),
            "details": ("string", 'took 2, from "3"'),
        }
        sent = {"peer": ("uint", 6), "begin_thread": ("string", "main"), "end_thread": ("string", "worker")}
        self.assertEqual(arguments("Sample", 600), sample)
        self.assertEqual(arguments("steal", 100), steal)
        self.assertEqual(arguments("steal", 500), {"target": ("uint", 4), "outcome": ("string", "abandoned")})
        self.assertEqual(arguments("Sent", 320), sent)
        self.assertEqual(arguments("fn app::main()", 0), {"unfinished": ("bool", 1), "clipped": ("bool", 1)})

    def test_tracks_keep_apart_what_shares_an_id_or_does_not_nest(self):
        self.script()
        trace = self.open()
        on_threads = f"""select process.name p, thread.name t, thread_track.name, count(*)
                         from {THREAD_SLICES} join process using (upid) group by track_id"""
        expected = [
            ("app (rank 0)", "main", None, 7),
            ("app (rank 0)", "main", "Sched", 2),
            ("app (rank 0)", "worker", None, 1),
            ("app (rank 0)", "worker", None, 1),
            ("app (rank 1)", "main", None, 2),
        ]
        self.assertCountEqual(self.rows(trace, on_threads), expected)
        detached = "select t.name, ts, dur from slice join process_track t on track_id = t.id order by ts"
        self.assertEqual(self.rows(trace, detached), [("Sent", 310, 90), ("Sent", 320, 130), ("Sent", 330, 670)])


if __name__ == "__main__":
    unittest.main()
