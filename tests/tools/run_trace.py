"""The trace of a run file, read as probe-format/FORMAT.md says. See run_file.py."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from run_file import (
    MARK,
    OWN_FIELDS,
    RunFile,
    Words,
    checksum,
    halves,
    kind_and_length,
    require,
    signed,
    texts,
    to_bytes,
)

Value = int | float | str | None | list["Value"]


class Units:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def __bool__(self) -> bool:
        return 2 * self.position < len(self.data)

    def take(self, count: int) -> bytes:
        self.position += count
        require(2 * self.position <= len(self.data), "a record overruns its chunk")
        return self.data[2 * (self.position - count) : 2 * self.position]

    def number(self, count: int) -> int:
        return int.from_bytes(self.take(count), "little")

    def string(self) -> str:
        length = self.number(1)
        return self.take((length + 1) // 2)[:length].decode()

    def value(self, levels: Words) -> Value:
        match halves(levels[0]):
            case 1, size:
                return self.number(size)
            case 2, size:
                return signed(self.number(size), 16 * size)
            case 3, size:
                return float(struct.unpack("<f" if size == 2 else "<d", self.take(size))[0])
            case 4, _:
                return bool(self.number(1))
            case 5, _:
                return chr(self.number(2))
            case 6, _:
                return self.string()
            case 7, _:
                return self.value(levels[1:]) if self.number(1) else None
            case 8, size:
                return [self.value(levels[1:]) for _ in range(size)]
        raise ValueError("an unknown type")


@dataclass
class Span:
    probe: int
    begin: int
    depth: int = 0
    end: int | None = None
    event: int | None = None
    values: list[tuple[str, Value]] = field(default_factory=list)
    outcome: str | None = None
    text: str | None = None


@dataclass
class Thread:
    tick: int = 0
    sequence: int | None = None
    stack: list[Span] = field(default_factory=list)
    phases: dict[int, Span] = field(default_factory=dict)
    listed: int = 0
    unlisted: int = 0

    def break_off(self, tick: int) -> None:
        for span in [*self.stack, *self.phases.values()]:
            span.end = tick
        self.stack, self.phases = [], {}


def appended_blocks(file: RunFile) -> Iterator[tuple[int, Words]]:
    next_starts = [start for start, _ in file.segments[1:]] + [len(file.words)]
    for (_, at), end in zip(file.segments, next_starts, strict=True):
        while at < end:
            length = 1
            if file.words[at] == MARK:
                kind, length = kind_and_length(file.words[at + 1])
                block = file.words[at : at + length]
                require(kind == 34 or checksum(block[3:]) == block[2], "a damaged block")
                yield kind, block
            at += length


class Trace:
    """Every interval and instant is in `spans`, in ticks."""

    def __init__(self, file: RunFile) -> None:
        self.file = file
        self.spans: list[Span] = []
        self.detached: dict[int, Span] = {}
        self.endings: list[tuple[int, int, Units, str | None]] = []
        chunks = {(chunk[3], chunk[4] >> 32): chunk for chunk in file.live_chunks if chunk[4] & 0xFFFF}
        decoded: defaultdict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        for kind, block in appended_blocks(file):
            key, rest = (block[3], block[4] >> 32), block[6:]
            if kind == 32:
                chunks[key] = block
            while kind == 33 and rest:
                position, ([text], rest) = rest[0], texts(rest[1:], 1)
                decoded[key][position] = text

        threads: defaultdict[int, Thread] = defaultdict(Thread)
        for key in sorted(chunks):
            self.replay(threads[key[0]], chunks[key], decoded[key])
        for interval, tick, body, note in self.endings:
            if interval in self.detached:
                self.finish(self.detached[interval], tick, body, note)
        if file.header[3] & 128:
            for number in threads.keys() - {chunk[3] for chunk in file.live_chunks if chunk[4] & 0xFFFF}:
                threads[number].break_off(threads[number].tick)
        last = max([file.last, *(thread.tick for thread in threads.values())])
        for span in self.spans:
            span.end = last if span.end is None else span.end

    def replay(self, thread: Thread, chunk: Words, decoded: dict[int, str]) -> None:
        units, sequence = Units(to_bytes(chunk[6:])[: 2 * (chunk[4] & 0xFFFF)]), chunk[4] >> 32
        gap_since = None if thread.sequence == sequence - 1 else thread.tick
        thread.sequence, thread.tick, entered = sequence, chunk[5], 0
        while units:
            text = decoded.get(units.position)
            tag, delta = divmod(units.number(1), 8192)
            require(tag <= 6, "an unknown tag")
            thread.tick += delta * 8192 if tag == 3 else delta
            if tag == 0:
                self.leave(thread, Units(bytes(2)), text)
            elif tag in (1, 2):
                entered = units.number(1) if tag == 1 else entered
                thread.stack.append(self.begin(thread, entered, len(thread.stack)))
            elif tag == 4:
                kind, body = units.number(1), Units(units.take(units.number(1)))
                if kind == 1 and gap_since is not None:
                    self.reopen(thread, body, gap_since)
                self.long(thread, kind, body, text)
            elif tag == 5:
                thread.stack.append(self.begin(thread, units.number(1), len(thread.stack)))
                self.carry(thread.stack[-1], thread.stack[-1].probe, Units(units.take(units.number(1))))
            elif tag == 6:
                self.switch(thread, units.number(1), units.number(1))

    def long(self, thread: Thread, kind: int, body: Units, text: str | None) -> None:
        if kind == 0:
            thread.tick += body.number(4)
        elif kind == 2:
            thread.stack.append(self.begin(thread, body.number(2), len(thread.stack)))
            if body:
                self.carry(thread.stack[-1], body.number(2), body)
        elif kind == 3:
            self.leave(thread, body, text)
        elif kind == 4:
            span = self.begin(thread, body.number(2), len(thread.stack))
            self.carry(span, span.probe, body)
            span.end, span.text = thread.tick, text
        elif kind == 5:
            key, span = body.number(4), self.begin(thread, body.number(2))
            self.carry(span, span.probe, body)
            self.detached[key] = span
        elif kind == 6:
            self.endings.append((body.number(4), thread.tick, body, text))
        elif kind == 7:
            self.switch(thread, body.number(2), body.number(2))
        elif kind == 8:
            length, span, _ = body.number(4), self.begin(thread, body.number(2)), body.number(4)
            span.begin -= length
            self.finish(span, thread.tick, body, text)

    def reopen(self, thread: Thread, body: Units, gap_since: int) -> None:
        _system_id, _name = body.number(2), body.string()
        phases = {body.number(2): body.number(2) for _ in range(body.number(1))}
        depth, listed = body.number(2), []
        while body:
            listed.append(body.number(2))
        thread.break_off(gap_since)
        for probe in listed:
            thread.stack.append(self.begin(thread, probe, len(thread.stack)))
        thread.listed, thread.unlisted = len(listed), depth - len(listed)
        for enum, phase in phases.items():
            self.switch(thread, enum, phase)

    def switch(self, thread: Thread, enum: int, phase: int) -> None:
        if enum in thread.phases:
            thread.phases.pop(enum).end = thread.tick
        if phase:
            thread.phases[enum] = self.begin(thread, phase)

    def begin(self, thread: Thread, probe: int, depth: int = 0) -> Span:
        self.spans.append(Span(probe, thread.tick, depth))
        return self.spans[-1]

    def carry(self, span: Span, event: int, body: Units, owner: int = OWN_FIELDS) -> None:
        span.event = event
        span.values += [(one.name, body.value(one.levels)) for one in self.file.probes[event].fields[owner] if body]

    def leave(self, thread: Thread, body: Units, text: str | None) -> None:
        if thread.unlisted and len(thread.stack) == thread.listed:
            thread.unlisted -= 1
        else:
            self.finish(thread.stack.pop(), thread.tick, body, text)

    def finish(self, span: Span, tick: int, body: Units, text: str | None) -> None:
        event, outcome = span.event or span.probe, body.number(1)
        self.carry(span, event, body, outcome)
        span.end, span.text = max(tick, span.begin), text
        span.outcome = self.file.probes[event].outcomes.get(outcome)
