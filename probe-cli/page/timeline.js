// The timeline of a traced run: zooming, panning, and the command that exports what is in view.
import { button, copyable, element, hint, onKeys, readout, section, visible } from "./dom.js";
import { Surface } from "./surface.js";
import { blockAt, paintAxis, paintLane } from "./timeline-paint.js";
import { clamp, count, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Lane } from "./timeline-paint.js" */
/** @import { Timeline } from "./types.js" */

const SHORTEST_VIEW_NS = 100;
/** A pointer that moves further than this while it is down drags, and does not click. */
const CLICK_PIXELS = 3;

/** @param {Model} model */
export function timelineSection(model) {
    const { timeline } = model.views;
    if (!timeline || timeline.tracks.length === 0) return null;
    const chart = new TimelineChart(model, timeline);
    const controls = [
        hint("Drag to pan, Ctrl and the wheel to zoom."),
        button("Zoom in", () => chart.zoom(0.5)),
        button("Zoom out", () => chart.zoom(2)),
        button("Reset zoom", () => chart.zoom(Infinity)),
    ];
    const { items, grain_ns, left_out } = timeline;
    const limits = hint(
        `Intervals and instants: ${count(items)}. `,
        grain_ns > 0 && `Neighbours within ${time(grain_ns)} are merged, in the colour of the longest. `,
        left_out > 0 && `Left out for their depth or the number of tracks: ${count(left_out)}. `,
        "For all that is in view, open this export in Perfetto:",
    );
    return section(
        "timeline",
        "Timeline",
        controls,
        chart.surface.element,
        chart.line,
        limits,
        copyable(chart.command),
    );
}

/** @param {Timeline} timeline @returns {Lane[]} */
function lanesOf({ tracks }) {
    return tracks.flatMap(({ name, rows }) =>
        rows.map((blocks, depth) => {
            let begin = 0;
            return { ...blocks, track: visible(name), depth, begins: blocks.advances.map((step) => (begin += step)) };
        }),
    );
}

class TimelineChart {
    line = readout();
    command = element("code", {});
    #cursor = { row: 0, block: 0 };
    #lanes;
    #whole;
    #view;

    /** @param {Model} model @param {Timeline} timeline */
    constructor(model, timeline) {
        this.model = model;
        this.#lanes = lanesOf(timeline);
        const filled = this.#lanes.filter(({ begins }) => begins.length > 0);
        const from = Math.min(...filled.map(({ begins }) => begins[0]));
        const ends = filled.map(({ begins, lengths }) => begins[begins.length - 1] + lengths[begins.length - 1]);
        this.#view = this.#whole = { from, to: Math.max(from + SHORTEST_VIEW_NS, ...ends) };
        const paintRow = (/** @type {number} */ row, /** @type {number} */ y) => {
            const cursor = this.surface.focused && row === this.#cursor.row ? this.#cursor.block : undefined;
            paintLane(this.surface, model, this.#view, this.#lanes[row], y, cursor);
        };
        const description = "Timeline. The arrow keys move among the calls, plus and minus zoom, and Enter selects.";
        /** @type {Surface} */
        this.surface = new Surface(model, description, paintRow, () => paintAxis(this.surface, this.#view));
        this.surface.setRows(this.#lanes.length);
        model.on("search", () => this.surface.paint());
        this.#listenToKeys();
        this.#listenToPointer();
        this.#point(0, 0);
        this.zoom(Infinity);
    }

    /** @param {number} factor @param {number} fixed the time that stays in its place */
    zoom(factor, fixed = (this.#view.from + this.#view.to) / 2) {
        const { from, to } = this.#view;
        const length = clamp((to - from) * factor, SHORTEST_VIEW_NS, this.#whole.to - this.#whole.from);
        this.#show(fixed - ((fixed - from) * length) / (to - from), length);
    }

    /** @param {number} start @param {number} length */
    #show(start, length = this.#view.to - this.#view.from) {
        const from = clamp(start, this.#whole.from, this.#whole.to - length);
        this.#view = { from, to: from + length };
        const isPart = length < this.#whole.to - this.#whole.from;
        const range = isPart ? ` --from ${Math.floor(from)}ns --to ${Math.ceil(from + length)}ns` : "";
        this.command.textContent = this.model.views.export_command + range;
        this.surface.paint();
    }

    /** Moves the cursor. @param {number} row @param {number} block */
    #point(row, block) {
        const { track, begins, lengths, probes, counts, fills, details } = this.#lanes[row];
        block = clamp(block, 0, begins.length - 1);
        this.#cursor = { row, block };
        if (begins.length === 0) return;
        const label = this.model.labels[probes[block]];
        const what =
            counts[block] > 1 ? `${count(counts[block])} merged (${fills[block]}% full, longest ${label})` : label;
        const when = `${lengths[block] > 0 ? time(lengths[block]) : "an instant"} at ${time(begins[block])}`;
        this.line.textContent = `${what} on ${track}: ${when}${block in details ? `; ${visible(details[block])}` : ""}`;
    }

    /** The middle of what is in view of the cursor's block. */
    get #cursorTime() {
        const { begins, lengths } = this.#lanes[this.#cursor.row];
        const { block } = this.#cursor;
        const [begin, length] = [begins[block] ?? this.#view.from, lengths[block] ?? 0];
        const inView = (/** @type {number} */ nanos) => clamp(nanos, this.#view.from, this.#view.to);
        return (inView(begin) + inView(begin + length)) / 2;
    }

    #select() {
        this.model.select(this.#lanes[this.#cursor.row].probes[this.#cursor.block] ?? this.model.selected);
    }

    #listenToKeys() {
        /** @param {number} down @param {number} right */
        const step = (down, right) => () => {
            const row = clamp(this.#cursor.row + down, 0, this.#lanes.length - 1);
            const lane = this.#lanes[row];
            this.#point(row, down === 0 ? this.#cursor.block + right : blockAt(lane, this.#cursorTime));
            const begin = lane.begins[this.#cursor.block];
            const { from, to } = this.#view;
            if (begin > to || begin + lane.lengths[this.#cursor.block] < from) this.#show(begin - (to - from) / 2);
            this.surface.reveal(row);
        };
        const zoomIn = () => this.zoom(0.5, this.#cursorTime);
        onKeys(this.surface.element, {
            ArrowUp: step(-1, 0),
            ArrowDown: step(1, 0),
            ArrowLeft: step(0, -1),
            ArrowRight: step(0, 1),
            PageUp: step(-20, 0),
            PageDown: step(20, 0),
            Home: step(0, -Infinity),
            End: step(0, Infinity),
            "+": zoomIn,
            "=": zoomIn,
            "-": () => this.zoom(2, this.#cursorTime),
            a: () => this.#show(this.#view.from - (this.#view.to - this.#view.from) / 4),
            d: () => this.#show(this.#view.from + (this.#view.to - this.#view.from) / 4),
            Escape: () => this.zoom(Infinity),
            Enter: () => this.#select(),
        });
    }

    #listenToPointer() {
        const { surface } = this;
        const { canvas } = surface;
        const nanosPerPixel = () => (this.#view.to - this.#view.from) / (surface.width - surface.gutter);
        const timeAt = (/** @type {MouseEvent} */ { offsetX }) =>
            this.#view.from + Math.max(0, offsetX - surface.gutter) * nanosPerPixel();
        const follow = (/** @type {MouseEvent} */ event) => {
            const row = surface.rowAt(event);
            if (row === undefined) return false;
            const lane = this.#lanes[row];
            const [nanos, slack] = [timeAt(event), nanosPerPixel()];
            const isUnder = (/** @type {number} */ at) =>
                lane.begins[at] - slack <= nanos && nanos <= lane.begins[at] + lane.lengths[at] + slack;
            const block = [blockAt(lane, nanos), blockAt(lane, nanos) + 1].find(isUnder);
            if (block !== undefined) this.#point(row, block);
            return block !== undefined;
        };
        let grip = { x: 0, from: 0 };
        canvas.addEventListener("pointerdown", (event) => {
            grip = { x: event.clientX, from: this.#view.from };
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", (event) => {
            const isDrag = canvas.hasPointerCapture(event.pointerId);
            if (isDrag) this.#show(grip.from - (event.clientX - grip.x) * nanosPerPixel());
            else if (follow(event) && surface.focused) surface.paint();
        });
        canvas.addEventListener("click", (event) => {
            if (Math.abs(event.clientX - grip.x) <= CLICK_PIXELS && follow(event)) this.#select();
        });
        canvas.addEventListener("dblclick", (event) => this.zoom(0.25, timeAt(event)));
        const wheel = (/** @type {WheelEvent} */ event) => {
            if (!event.ctrlKey && !event.metaKey) return;
            event.preventDefault();
            this.zoom(2 ** (event.deltaY / 120), timeAt(event));
        };
        canvas.addEventListener("wheel", wheel, { passive: false });
    }
}
