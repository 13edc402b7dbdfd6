"""Perfetto's own trace processor reads the scheduler example's export. `scheduler.sh` runs this."""

import re
import tempfile
import unittest
from pathlib import Path

from perfetto_query import Trace
from recorded import Run

ON_THREADS = "slice s join thread_track track on s.track_id = track.id join thread using (utid)"
WORKER = re.compile(r"(worker-\d+): (\d+) tasks, (\d+) steals, window ([\d.]+) ms")


def argument(name):
    return f"extract_arg(s.arg_set_id, 'debug.{name}')"


class Scheduler(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run = Run(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        said = WORKER.findall(run.record("scheduler", "--workers", "4"))
        cls.tasks = {worker: int(tasks) for worker, tasks, _, _ in said}
        cls.steals = {worker: int(steals) for worker, _, steals, _ in said if int(steals)}
        cls.windows_ns = {worker: float(window) * 1e6 for worker, _, _, window in said}
        cls.report = run.report()
        cls.trace = cls.enterClassContext(Trace(run.export("perfetto")))

    def rows(self, sql):
        rows = [tuple(row.values()) for row in self.trace.query(sql)]
        self.assertTrue(rows, sql)
        return rows

    def test_nothing_is_dropped_and_each_outcome_has_the_reports_count(self):
        self.assertEqual(self.trace.errors(), [])
        found = self.rows(f"select name, {argument('outcome')} outcome, count(*) from slice s group by 1, 2")
        rows = self.report["regions"] + self.report["events"] + self.report["phases"]
        self.assertCountEqual(found, [(it["name"], it.get("outcome"), it.get("calls", it.get("count"))) for it in rows])

    def test_steals_are_the_workers_own_with_typed_fields_and_the_decoders_text(self):
        stolen = f"from {ON_THREADS} where s.name = 'steal' and {argument('outcome')} = 'success'"
        self.assertEqual(dict(self.rows(f"select thread.name, count(*) {stolen} group by 1")), self.steals)
        columns = ", ".join(f"{argument(name)} as [{name}]" for name in ["victim", "depth", "left", "details"])
        for thief, victim, depth, left, details in self.rows(f"select thread.name, {columns} {stolen}"):
            self.assertEqual({type(victim), type(depth), type(left)}, {int})
            self.assertNotEqual(thief, f"worker-{victim}")
            self.assertEqual(details, f"took depth {depth} from worker-{victim}, leaving {left}")

    def test_tasks_have_their_run_time_names_and_their_payload(self):
        tasks = f"from {ON_THREADS} where category = 'task' and {argument('depth')} > 0"
        self.assertCountEqual(self.rows(f"select distinct s.name {tasks}"), [("14 queens",), ("sort 4000000",)])
        found = dict(self.rows(f"select thread.name, count(*) {tasks} group by 1"))
        self.assertEqual(found, {worker: tasks for worker, tasks in self.tasks.items() if tasks})

    def test_each_worker_has_a_track_of_phases_without_gaps(self):
        tracks = self.rows(f"""select thread.name, sum(dur), max(ts + dur) - min(ts), max(depth)
                               from {ON_THREADS} where track.name = 'Sched' group by track.id""")
        self.assertCountEqual([worker for worker, *_ in tracks], self.windows_ns)
        for worker, total, span, depth in tracks:
            self.assertEqual((total, depth), (span, 0))
            self.assertAlmostEqual(total / self.windows_ns[worker], 1, delta=0.01)

    def test_a_queued_task_is_an_async_slice_that_ends_on_its_thief(self):
        queued = "from slice s join process_track track on s.track_id = track.id where s.name = 'queued'"
        self.assertEqual(self.rows(f"select count(*) {queued}"), [(sum(self.tasks.values()),)])
        moved = f"{queued} and {argument('begin_thread')} != {argument('end_thread')}"
        self.assertEqual(dict(self.rows(f"select {argument('end_thread')}, count(*) {moved} group by 1")), self.steals)


if __name__ == "__main__":
    unittest.main()
