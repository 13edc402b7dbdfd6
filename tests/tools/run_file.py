"""A second reader of a run file's statistics, which follows probe-format/FORMAT.md and shares no code with the first.

It is for whole files of processes that have ended and had no budget, and raises ValueError on damage.
"""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

MARK = int.from_bytes(b"\xf7PRBLK\xfe\x01", "little")
ENDING = 1 << 30
ALL_BITS = 2**64 - 1
OWN_FIELDS = 2**32 - 1
ABANDONED = 1
STAND_IN = 2
PACKED = 12
REGIONS, EVENT, PHASE, SUM, GAUGE, TIMER, HISTOGRAM = (1, 2, 3), 4, 6, 7, 8, 9, 10
FLOAT = 3
PERF_EVENTS = ["page-faults", "context-switches", "instructions", "cycles", "cache-misses", "branch-misses"]

Words = tuple[int, ...]


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def halves(word: int) -> tuple[int, int]:
    return word & 0xFFFFFFFF, word >> 32


def signed(number: int, bits: int = 64) -> int:
    return number - (number >> (bits - 1) << bits)


def to_bytes(words: Words) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)


def checksum(words: Iterable[int]) -> int:
    a = b = 0
    for word in words:
        a = (a + word) & ALL_BITS
        b = (b + a) & ALL_BITS
    return ((a << 32 | a >> 32) & ALL_BITS ^ b) or 1


def kind_and_length(lead: int) -> tuple[int, int]:
    require((lead ^ lead >> 16 ^ lead >> 32 ^ lead >> 48) & 0xFFFF == 0 and lead >> 32 > 0, "a bad lead word")
    return lead & 0xFFFF, lead >> 32


def blocks(words: Words) -> Iterator[tuple[int, Words]]:
    at = 0
    while at < len(words) and words[at]:
        kind, length = kind_and_length(words[at])
        require(at + length <= len(words), "a block overruns its list")
        yield kind, words[at : at + length]
        at += length


def texts(words: Words, count: int) -> tuple[list[str], Words]:
    """So many texts, and the words after them."""
    found = []
    for _ in range(count):
        end = 1 + (words[0] + 7) // 8
        found.append(to_bytes(words[1:end])[: words[0]].decode())
        words = words[end:]
    return found, words


def leb128(data: bytes) -> list[int]:
    words, word, shift = [], 0, 0
    for byte in data:
        word, shift = word | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            words.append(word)
            word = shift = 0
    return words


def bucket_bounds(bucket: int) -> tuple[int, int]:
    shift = max(bucket // 16 - 1, 0)
    return (bucket - 16 * shift) << shift, ((bucket - 16 * shift + 1) << shift) - 1


@dataclass
class Field:
    name: str
    summed: bool
    levels: Words


@dataclass
class Probe:
    sort: int
    name: str
    path: str
    outcomes: dict[int, str] = field(default_factory=lambda: {ABANDONED: "abandoned"})
    fields: defaultdict[int, list[Field]] = field(default_factory=lambda: defaultdict(list))


@dataclass
class Node:
    probe: int
    calls: int
    total: int
    own: int
    stands_in: bool
    waited_own: int = 0
    waited_total: int = 0


class RunFile:
    """Rows are by their probe's name and an outcome, and have the keys of `probe report --json`."""

    def __init__(self, path: Path, steps: int | None = None) -> None:
        """With `steps`, the figures are those of the snapshot that was taken when so many had ended."""
        data = path.read_bytes()
        require(data[:8] == b"\x89PROBE\r\n", "not a run file")
        self.words: Words = struct.unpack(f"<{len(data) // 8}Q", data)
        self.header = header = self.words[:512]
        require(header[1] in (1, 2), f"format version {header[1]}")
        require(header[32] == 0, "a run under a budget")
        listed = zip(header[64::2], header[65::2], strict=True)
        self.segments = [(offset // 8, (offset + length) // 8) for offset, length in listed if length]
        if header[4]:
            sealed = (self.words[at] if at != 4 else 0 for start, end in self.segments for at in range(start, end))
            require(checksum(sealed) == header[4] and len(data) >= header[5], "a broken seal")
        first, latest = header[16:19], header[20 + 4 * header[15] :][:3]
        self.rate = ((latest[1] - first[1]) << 40) // (latest[0] - first[0])

        self.facts: dict[str, str] = {}
        self.probes: dict[int, Probe] = {}
        self.objects: dict[int, str] = {}
        self.live_chunks: list[Words] = []
        self.slots: defaultdict[int, list[tuple[int, Words]]] = defaultdict(list)
        self.rows: defaultdict[tuple[str, str | None], Counter[str]] = defaultdict(Counter)
        self.sums: defaultdict[tuple[str, str | None], dict[str, float]] = defaultdict(dict)
        self.buckets: defaultdict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
        for start, end in self.segments:
            for kind, block in blocks(self.words[max(start, 512) : end]):
                unpacked = blocks(tuple(leb128(to_bytes(block[2:])[: block[1]]))) if kind == PACKED else [(kind, block)]
                for inner in unpacked:
                    self.add_block(*inner)

        every_block = [entry for slot in self.slots.values() for entry in slot]
        ticks = [tick for kind, block in every_block if kind == 17 for tick in block[3::2]]
        ticks += [block[2] for kind, block in every_block if kind == 22 and block[1]]
        self.last = max([latest[0], *(tick + header[8] for tick in ticks if tick < 1 << 63)])
        self.end = (header[9] or self.last) - header[8]
        if steps is not None:
            self.end, _, *pages = self.snapshot(steps)
            self.slots.clear()
            for kind, block in blocks(tuple(pages)):
                self.add_block(kind, block)
        self.wall_ns = self.nanos(self.so_far(0))
        self.stacks = [self.add_thread(self.slots[slot]) for slot in sorted(self.slots)]

    def nanos(self, ticks: int) -> int:
        return ticks * self.rate >> 40

    def snapshot(self, steps: int) -> list[int]:
        pieces = {}
        for at in (at for at, word in enumerate(self.words) if word == MARK):
            kind, length = kind_and_length(self.words[at + 1])
            block = self.words[at : at + length]
            if kind == 34 and halves(block[3])[1] & 2 and block[4] == steps:
                data = to_bytes(block[7:])[: block[6]]
                padded = struct.unpack(f"<{(len(data) + 7) // 8}Q", data + bytes(-len(data) % 8))
                require(checksum(block[3:7] + padded) == block[2], "a broken piece of a snapshot")
                pieces[halves(block[3])[0]] = data
        return leb128(b"".join(pieces[number] for number in range(len(pieces))))

    def so_far(self, tick: int) -> int:
        return max(0, self.end - max(tick, self.header[7]))

    def row(self, probe: int, outcome: str | None = None) -> Counter[str]:
        return self.rows[self.probes[probe].name, outcome]

    def add_block(self, kind: int, block: Words) -> None:
        if kind == 1:
            key, value = texts(block[1:], 2)[0]
            self.facts[key] = value
        elif kind == 3:
            name, path = texts(block[5:], 2)[0]
            self.probes[halves(block[1])[0]] = Probe(halves(block[2])[0], name, path)
        elif kind == 4:
            probe, outcome = halves(block[1])
            self.probes[probe].outcomes[outcome] = texts(block[2:], 1)[0][0]
        elif kind == 5:
            (probe, owner), ([name], levels) = halves(block[1]), texts(block[3:], 1)
            self.probes[probe].fields[owner].append(Field(name, bool(block[2]), levels))
        elif kind == 6:
            self.row(block[1]).update(value=signed(block[2]), peak=max(signed(block[2]), signed(block[3])))
        elif kind == 7:
            self.slots[block[1]].extend(blocks(block[2:]))
        elif kind == 8:
            self.live_chunks.append(block[1:])
        elif kind == 9:
            self.objects[block[1]] = texts(block[5:], 1)[0][0]

    def add_thread(self, slot: list[tuple[int, Words]]) -> list[tuple[str, int]]:
        """Returns its open calls, each with its nanoseconds so far."""

        def of_kind(wanted: int) -> list[Words]:
            return [block for kind, block in slot if kind == wanted]

        current = of_kind(16)[0][1] == self.header[6]
        nodes = {}
        for block in of_kind(18):
            (probe, flags), (calls, total, own) = halves(block[2]), (*(block[3:6] if current else ()), 0, 0, 0)[:3]
            nodes[halves(block[1])[0]] = Node(probe, calls, signed(total), signed(own), bool(flags & STAND_IN))
        for block in of_kind(25) if current else []:
            nodes[block[1]].waited_own, nodes[block[1]].waited_total = block[2:4]
        stack = self.open_calls([word for block in of_kind(17) for word in block[2:]], nodes, of_kind(16)[0])
        for node in nodes.values():
            if not node.stands_in and self.probes[node.probe].sort in REGIONS:
                total, own = max(node.total, 0), max(node.own, 0)
                own_cpu = max(own - node.waited_own, 0)
                cpu = max(total - node.waited_total, min(own_cpu, total))
                times = {"total_ns": total, "self_ns": own, "cpu_ns": cpu, "self_cpu_ns": own_cpu}
                self.row(node.probe).update({key: self.nanos(ticks) for key, ticks in times.items()}, calls=node.calls)
        phases = {block[1] & ~ENDING: self.so_far(block[2]) for block in of_kind(22) if block[1]}
        if current:
            for block in of_kind(27):
                self.row(nodes[halves(block[1])[0]].probe).update(samples=block[3])
            for block in of_kind(28):
                keys = [f"{whose} {event}" for whose in ["self_metrics", "metrics"] for event in PERF_EVENTS]
                self.row(nodes[block[1]].probe).update(dict(zip(keys, block[2:], strict=True)))
            self.add_distributions(of_kind(19), of_kind(20))
            for block in of_kind(21):
                self.add_row(block, phases.pop(halves(block[1])[0], None))
        for probe, ticks in phases.items():
            self.row(probe).update(count=1, total_ns=self.nanos(ticks))
        return stack

    def open_calls(self, frames: list[int], nodes: dict[int, Node], thread: Words) -> list[tuple[str, int]]:
        outermost = []
        stack: list[tuple[Node, int]] = []
        for word, tick in zip(frames[::2], frames[1::2], strict=True):
            number = halves(word)[0] & ~ENDING
            if number in nodes and nodes[number].stands_in:
                continue
            if number not in nodes or (stack and tick < stack[-1][1]):
                break
            node, ticks = nodes[number], self.so_far(tick)
            node.own += ticks
            if stack:
                stack[-1][0].own -= ticks
            if all(below.probe != node.probe for below, _ in stack):
                node.total += ticks
                outermost.append(node)
                if self.probes[node.probe].sort == EVENT:
                    self.row(node.probe).update(total_ns=self.nanos(ticks))
            stack.append((node, tick))
        if stack and thread[9]:
            waited = self.open_waiting(*stack[-1], thread)
            stack[-1][0].waited_own += waited
            for node in outermost:
                node.waited_total += waited
        return [(self.probes[node.probe].name, self.nanos(self.so_far(tick))) for node, tick in stack]

    def open_waiting(self, innermost: Node, start: int, thread: Words) -> int:
        read_at, _, seen_since, seen_at, _, seen_waiting, share = thread[9:16]
        if seen_since == read_at:
            return seen_waiting + (max(0, self.end - seen_at) * share >> 16)
        unseen = self.so_far(max(start, read_at))
        earlier = innermost.own - unseen
        return unseen * min(innermost.waited_own, earlier) // earlier if earlier > 0 else 0

    def add_distributions(self, figures: list[Words], octaves: list[Words]) -> None:
        for block in octaves:
            probe, series = halves(block[1])
            if series == 0 and self.probes[probe].sort == HISTOGRAM:
                counts = {bucket_bounds(16 * block[2] + at): count for at, count in enumerate(block[3:19]) if count}
                self.buckets[self.probes[probe].name].update(counts)
            elif series == 0 and self.probes[probe].sort in REGIONS:
                self.row(probe).update(timed_calls=sum(block[3:19]))
        for block in (block for block in figures if self.probes[block[1]].sort in REGIONS):
            row = self.row(block[1])
            row.update(polls=block[4], cancelled=block[5], wait_ns=self.nanos(block[6]), timed_calls=bool(block[7]))
            for ticks in (inverted ^ ALL_BITS for inverted in (block[2], block[7]) if inverted):
                row["min_ns"] = min(row.get("min_ns", ALL_BITS), self.nanos(ticks))
                row["max_ns"] = max(row["max_ns"], self.nanos(max(ticks, block[3])))

    def add_row(self, block: Words, present_phase: int | None) -> None:
        (number, event), (outcome, count, total, largest) = halves(block[1]), block[2:6]
        probe, payload = self.probes[number], self.probes[event]
        if present_phase is not None:
            count, total = count + 1, total + present_phase
        if probe.sort in (SUM, TIMER, HISTOGRAM):
            value = {SUM: total, TIMER: self.nanos(total), HISTOGRAM: count}[probe.sort]
            self.row(number).update(count=count, value=value)
            return
        # A region's own figures have the same name as its payloads.
        key = (probe.name + (" payload" if probe.sort in REGIONS else ""), payload.outcomes.get(outcome))
        self.rows[key].update(count=count, total_ns=self.nanos(total))
        self.rows[key]["max_ns"] = max(self.rows[key]["max_ns"], self.nanos(largest))
        summed = [one for one in payload.fields[OWN_FIELDS] + payload.fields[outcome] if one.summed]
        for one, low, wraps in zip(summed, block[6::2], block[7::2], strict=True):
            is_float = halves(one.levels[0])[0] == FLOAT
            more = struct.unpack("<d", to_bytes((low,)))[0] if is_float else signed(low) + (signed(wraps) << 64)
            self.sums[key][one.name] = self.sums[key].get(one.name, 0) + more
