"""Messages as Perfetto and the OTF2 library read them back, also between machines whose clocks are wrong."""

import csv
import re
import subprocess
import unittest
from collections import Counter

from jobs import OPEN_MPI, Jobs, peers, program
from perfetto_query import Trace

PARTS = ["blocking", "requests", "persistent", "communicators", "collectives"]
FLOWS = """
    select a.name sender, (select name from slice where id = b.parent_id) receiver,
        p.name source, q.name target, b.ts - a.ts latency
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
    join thread_track t on t.id = a.track_id join thread u on u.utid = t.utid join process p on p.upid = u.upid
    join thread_track v on v.id = b.track_id join thread w on w.utid = v.utid join process q on q.upid = w.upid"""
RECEIVERS = {"Recv", "Mrecv", "Sendrecv", "Sendrecv_replace", "Wait", "Waitall", "Waitany", "Waitsome"}
RECEIVERS |= {"Testall", "Testany", "Testsome"}


class Timelines(Jobs):
    def check_flows(self):
        """There is an arrow for each message, from the call that sent it to the one in which it arrived."""
        self.call("probe", "export", "--format", "perfetto", "-o", "run.pftrace")
        with Trace(self.directory / "run.pftrace") as trace:
            self.assertEqual(trace.errors(), [])
            flows = trace.query(FLOWS)
        ends = [tuple(int(re.search(r"rank (\d)", flow[end])[1]) for end in ["source", "target"]) for flow in flows]
        self.assertEqual(Counter(ends), {(a, b): messages for a, b, messages, _ in self.sends_by_the_program()})
        self.assertLessEqual({flow["receiver"][4:] for flow in flows}, RECEIVERS)
        self.assertGreaterEqual(min(flow["latency"] for flow in flows), 0)

    def otf2(self, *options):
        """The lines of events, and the definitions."""
        self.call("rm", "-rf", "otf2")
        self.call("probe", "export", "--format", "otf2", "-o", "otf2", *options)
        events, definitions = (self.call("otf2-print", "-Werror", *it, "otf2/traces.otf2") for it in [[], ["-G"]])
        self.assertNotIn("INVALID", events.stdout + definitions.stdout)
        return events.stdout.splitlines(), definitions.stdout

    def check_messages(self, lines):
        """Every send has its receive, and every request its end. Returns the sends."""
        sent, received, requests = Counter(), Counter(), Counter()
        for line in lines:
            found = re.match(
                r"MPI_I?(SEND|RECV) +(\d+) .*?<(\d+)>\), Communicator: .*<(\d+)>, Tag: (\d+), Length: (\d+)", line
            )
            if found:
                own, peer, *rest = map(int, found.groups()[1:])
                (sent if found[1] == "SEND" else received)[
                    (*((own, peer) if found[1] == "SEND" else (peer, own)), *rest)
                ] += 1
            if found := re.match(r"MPI_\w+ +(\d+) .*Request: (\d+)", line):
                requests[found.groups()] += 1
        self.assertEqual(sent, received)
        self.assertEqual(set(requests.values()), {2})
        return sent

    def test_perfetto_has_a_flow_for_each_message(self):
        self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), *PARTS, flags="--trace")
        self.check_flows()
        self.call("probe", "export", "--format", "csv", "-o", "all.csv")
        with (self.directory / "all.csv").open() as file:
            details = [event["details"] for event in csv.DictReader(file) if event["name"] == "MPI_Ssend"]
        self.assertEqual(details, [f"peer={(rank + 1) % 4} tag=7 bytes=12" for rank in range(4)])

    def test_otf2_has_the_messages_the_collectives_and_the_communicators(self):
        self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), *PARTS, flags="--trace")
        lines, definitions = self.otf2()
        totals = Counter()
        for (sender, receiver, _, _, length), messages in self.check_messages(lines).items():
            totals[sender, receiver] += length * messages
        self.assertEqual(totals, {(a, b): size for a, b, _, size in peers(self.report())})
        gathers = [line for line in lines if "Operation: GATHERV" in line]
        self.assertEqual([bool(re.search(r"MPI_COMM_WORLD.*Root: 1 .*Sent: 4", line)) for line in gathers], [True] * 4)
        self.assertEqual(*(sum(line.startswith(f"MPI_COLLECTIVE_{it}") for line in lines) for it in ["BEGIN", "END"]))
        self.assertRegex(definitions, r'Name: "MPI_Ssend".*Role: POINT2POINT, Paradigm: "MPI"')
        # The splits put the higher rank first.
        self.assertRegex(definitions, r"Type: COMM_GROUP.* 2 Members: 2 \(.*\), 0 \(")

    def test_a_part_of_the_job_is_still_a_whole_archive(self):
        self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), "blocking", "persistent", flags="--trace")
        lines, _ = self.otf2("--ranks", "1-2")
        self.assertEqual(sum(line.startswith(("MPI_SEND ", "MPI_ISEND ")) for line in lines), 6)

    def test_a_trace_that_lacks_messages_has_no_arrows_and_says_so(self):
        self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), "ring", flags="--trace --filter -MPI_Isend")
        self.assertIn("have no arrows", self.call("probe", "export", "--format", "perfetto", "-o", "x").stderr)

    def test_two_hosts_with_wrong_clocks(self):
        """The second host gets no variable but those that the launcher hands on."""
        other = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", "hostname far; echo; exec cat"], stdin=-1, stdout=-1
        )
        self.addCleanup(other.communicate)
        other.stdout.readline()
        enter = f"nsenter --target {other.pid} --net --uts"
        self.call(
            "sh",
            "-ec",
            f"""
            ip link add near type veth peer name far netns {other.pid}
            ip address add 10.9.0.1/24 dev near
            ip link set near up
            {enter} sh -ec 'ip link set lo up; ip address add 10.9.0.2/24 dev far; ip link set far up'""",
        )
        agent = self.directory / "agent"
        agent.write_text(f'#!/bin/sh\nshift\nexec {enter} env -i PATH=/usr/bin:/bin HOME=/ sh -c "$*"\n')
        agent.chmod(0o755)
        options = f"--host 10.9.0.1:2,10.9.0.2:2 --bind-to none --mca plm_rsh_agent {agent} --mca btl self,vader,tcp"
        job = ["mpirun.openmpi", *options.split(), "-n", "4", program(OPEN_MPI, "calls.c", "skew.c"), "ring"]
        self.call("probe", "run", "--mpi", "--trace", "--", *job, PROBE_CLOCK="monotonic")
        processes = self.report()["processes"]
        self.assertEqual([process["host"] == "far" for process in processes], [False, False, True, True])
        self.assertEqual(len({process["started"][:19] for process in processes}), 4, "the clocks are seconds apart")
        self.check_flows()
        self.check_messages(self.otf2()[0])


if __name__ == "__main__":
    unittest.main()
