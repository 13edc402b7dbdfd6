"""Reads exports back through `otf2-print`, `go tool pprof` and Perfetto's trace processor."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from perfetto_query import Trace


class Slice(NamedTuple):
    rank: int | None
    lane: object
    name: str
    begin: int
    end: int


Attributes = dict[str, tuple[str, str]]


def output(*command: str | Path) -> str:
    """What a tool prints. It must not complain."""
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0 or result.stderr:
        raise RuntimeError(f"{command} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def rank_of(process_name: str) -> int | None:
    found = re.search(r"\(rank (\d+)\)$", process_name)
    return int(found[1]) if found else None


def perfetto_slices(trace: Trace) -> list[Slice]:
    rows = trace.query("""
        select p.name process, s.track_id, s.name, ts, dur from slice s
        left join thread_track t on s.track_id = t.id left join thread using (utid)
        left join process_track a on s.track_id = a.id
        join process p on p.upid = coalesce(thread.upid, a.upid)""")
    return [Slice(rank_of(r["process"]), r["track_id"], r["name"], r["ts"], r["ts"] + r["dur"]) for r in rows]


def otf2_slices(archive: Path) -> list[tuple[Slice, Attributes]]:
    """A lane is a location's id and name. It is an error if a location's events do not nest, or are miscounted."""
    anchor = archive / "traces.otf2"
    definition = r'^LOCATION +(\d+) +Name: "(.*)" <\d+>, Type: CPU_THREAD, # Events: (\d+), Group: "(.*)" <\d+>$'
    definitions = re.findall(definition, output("otf2-print", "-Werror", "-G", anchor), re.MULTILINE)
    locations = {location: (name, rank_of(group)) for location, name, _, group in definitions}
    unread = {location: int(events) for location, _, events, _ in definitions}
    stacks: dict[str, list[tuple[str, int]]] = defaultdict(list)
    slices: list[tuple[Slice, Attributes]] = []
    for line in output("otf2-print", "-Werror", anchor).split("\n"):
        if event := re.fullmatch(r'(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(.*)" <\d+>', line):
            verb, location, time, name = event.groups()
            unread[location] -= 1
            if verb == "ENTER":
                stacks[location].append((name, int(time)))
                continue
            (entered, begin), (lane, rank) = stacks[location].pop(), locations[location]
            if entered != name:
                raise ValueError(f"{line} does not leave {entered}")
            slices.append((Slice(rank, (location, lane), name, begin, int(time)), {}))
        elif "ADDITIONAL ATTRIBUTES" in line:
            for key, kind, text, number in re.findall(r'\("(\w+)" <\d+>; (\w+); (?:"(.*?)" <\d+>|([^)]*))\)', line):
                slices[-1][1][key] = (kind, text or number)
    if any(stacks.values()) or any(unread.values()):
        raise ValueError(f"open regions {stacks}, or events not as defined {unread}")
    return slices


def pprof_top(profile: Path, sample_type: str) -> dict[str, tuple[int, int]]:
    """Each function's flat and cumulative value."""
    unit = {"time": "ns", "alloc_space": "B"}.get(sample_type, "")
    options = ["-top", "-nodefraction=0", "-nodecount=0", f"-sample_index={sample_type}", f"-unit={unit or 'minimum'}"]
    row = rf"^ *(\d+)(?:{unit})? +\S+% +\S+% +(\d+)(?:{unit})? +\S+%  (.*)$"
    rows = re.findall(row, output("go", "tool", "pprof", *options, profile), re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}
