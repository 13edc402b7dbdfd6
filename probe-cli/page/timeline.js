// The timeline of a traced run: zooming, panning, pinning a block, and the command that exports what is in view.
import { button, element, fill, hint, onKeys, readout, section } from "./dom.js";
import { Surface } from "./surface.js";
import { blockAt, describeBlock, lanesOf, nearestBlock, searchLanes, undimmed } from "./timeline-lanes.js";
import { paintAxis, paintLane } from "./timeline-paint.js";
import { clamp, count, counted, sum, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Timeline } from "./types.js" */

const SHORTEST_VIEW_NS = 100;
/** A pointer that moves further than this while it is down drags, and does not click. */
const CLICK_PIXELS = 3;
/** A block this near to the pointer counts as under it, since many are one pixel wide. */
const NEAR_PIXELS = 4;

/** @param {Model} model */
export function timelineSection(model) {
    const { timeline } = model.views;
    if (!timeline || timeline.tracks.length === 0) return null;
    const chart = new TimelineChart(model, timeline);
    const controls = [
        chart.matches,
        button("Zoom in", () => chart.zoom(0.5)),
        button("Zoom out", () => chart.zoom(2)),
        button("Reset zoom", () => chart.zoom(Infinity)),
    ];
    const { items, grain_ns, left_out } = timeline;
    const rows = timeline.tracks.flatMap(({ rows }) => rows);
    const withoutFields = sum(rows.map(({ details }) => Object.values(details).filter((it) => it === null).length));
    const limits = hint(
        `Intervals and instants: ${count(items)}. `,
        grain_ns > 0 &&
            `Neighbours within ${time(grain_ns)} are merged, and keep only their outcomes and the name of the longest. `,
        withoutFields > 0 && `The page has no room for the fields of the shortest ${count(withoutFields)}. `,
        left_out > 0 && `Left out for their depth or the number of tracks: ${count(left_out)}. `,
        "For all that is in view, open this export in Perfetto:",
    );
    return section(
        "timeline",
        "Timeline",
        controls,
        chart.surface.element,
        element("div", { class: "readouts" }, chart.line, chart.pinned),
        limits,
        chart.command.element,
    );
}

class TimelineChart {
    line = readout();
    pinned = element("p", { class: "pinned" });
    #usage = hint("Click to pin, drag to pan, Ctrl and the wheel to zoom.");
    /** It has the usage while there is no search. */
    matches = element("div", { class: "matches" }, this.#usage);
    #cursor = { row: 0, block: 0 };
    /** @type {{ row: number, block: number } | undefined} */
    #pin;
    #timeline;
    #lanes;
    #whole;
    #view;

    /** @param {Model} model @param {Timeline} timeline */
    constructor(model, timeline) {
        this.model = model;
        this.command = model.command("");
        this.#timeline = timeline;
        this.#lanes = lanesOf(timeline);
        const filled = this.#lanes.filter(({ begins }) => begins.length > 0);
        const from = Math.min(...filled.map(({ begins }) => begins[0]));
        const ends = filled.map(({ begins, lengths }) => begins[begins.length - 1] + lengths[begins.length - 1]);
        this.#view = this.#whole = { from, to: Math.max(from + SHORTEST_VIEW_NS, ...ends) };
        const paintRow = (/** @type {number} */ row, /** @type {number} */ y) => {
            const places = [this.#pin, this.surface.focused ? this.#cursor : undefined];
            const outlined = places.flatMap((place) => (place?.row === row ? place.block : []));
            paintLane(this.surface, model, this.#view, this.#lanes[row], y, outlined);
        };
        const description =
            "Timeline. The arrow keys move among the calls, plus and minus zoom, and Enter pins and selects.";
        /** @type {Surface} */
        this.surface = new Surface(model, description, paintRow, () => paintAxis(this.surface, this.#view));
        this.surface.setRows(this.#lanes.length);
        model.on("search", () => this.#search());
        this.#listenToKeys();
        this.#listenToPointer();
        this.#point(0, 0);
        model.address.watch(["zoom"], () => this.#showView());
        model.address.watch(["pin"], () => this.#showPin());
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
        const isPart = length < this.#whole.to - this.#whole.from;
        this.model.address.adjust({ zoom: isPart ? `${Math.round(from)}-${Math.round(from + length)}` : null });
    }

    #showView() {
        const whole = this.#whole;
        const [start = whole.from, end = whole.to] = this.model.address.numbers("zoom");
        const from = clamp(start, whole.from, whole.to - SHORTEST_VIEW_NS);
        const to = clamp(end, from + SHORTEST_VIEW_NS, whole.to);
        this.#view = { from, to };
        const isPart = to - from < whole.to - whole.from || this.model.report.stretch !== undefined;
        this.command.write(this.model.views.export_command + (isPart ? ` --from ${from}ns --to ${to}ns` : ""));
        this.surface.paint();
    }

    #showPin() {
        const { address } = this.model;
        const [row, block] = address.numbers("pin");
        this.#pin = this.#lanes[row]?.begins[block] === undefined ? undefined : { row, block };
        const unpin = button("Unpin", () => address.set({ pin: null }));
        fill(this.pinned, this.#pin ? [unpin, this.#describe(row, block)] : []);
        if (!this.#pin) return this.surface.paint();
        this.#point(row, block);
        // When the page opens, the chart can scroll only once it is in the document.
        queueMicrotask(() => this.surface.reveal(row));
    }

    #search() {
        const found = searchLanes(this.model, this.#timeline, this.#lanes);
        const next = found > 0 && button("Next match", () => this.#nextMatch());
        fill(this.matches, this.model.searching ? [hint(`${counted(found, "block")} found`), next] : [this.#usage]);
        this.surface.paint();
    }

    /** Pins the match after the cursor, in its row or else in a later one. */
    #nextMatch() {
        for (let down = 0; down <= this.#lanes.length; down++) {
            const row = (this.#cursor.row + down) % this.#lanes.length;
            const block = undimmed(this.#lanes[row], down === 0 ? this.#cursor.block + 1 : 0, 1);
            if (block === undefined) continue;
            this.#point(row, block);
            this.model.address.adjust({ pin: `${row}-${block}` });
            return this.#revealCursor();
        }
    }

    /** @param {number} row @param {number} block */
    #describe(row, block) {
        return describeBlock(this.model, this.#timeline, this.#lanes[row], block);
    }

    /** Moves the cursor. @param {number} row @param {number} block */
    #point(row, block) {
        this.#cursor = { row, block };
        this.line.textContent = block < this.#lanes[row].begins.length ? this.#describe(row, block) : "";
    }

    #revealCursor() {
        const { row, block } = this.#cursor;
        const { begins, lengths } = this.#lanes[row];
        const { from, to } = this.#view;
        if (begins[block] > to || begins[block] + lengths[block] < from) this.#show(begins[block] - (to - from) / 2);
        this.surface.reveal(row);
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
        const { row, block } = this.#cursor;
        this.model.select(this.#lanes[row].probes[block], { pin: `${row}-${block}` });
    }

    #listenToKeys() {
        /** @param {number} down @param {number} right */
        const step = (down, right) => () => {
            const row = clamp(this.#cursor.row + down, 0, this.#lanes.length - 1);
            const lane = this.#lanes[row];
            const nanos = this.#cursorTime;
            const wanted = clamp(this.#cursor.block + right, 0, lane.begins.length - 1);
            // Home and End search inwards, and the arrows onwards.
            const along = () =>
                undimmed(lane, wanted, right > 0 === Number.isFinite(right) ? 1 : -1) ?? this.#cursor.block;
            this.#point(row, down === 0 ? along() : (nearestBlock(lane, nanos, Infinity) ?? blockAt(lane, nanos)));
            this.#revealCursor();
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
            n: () => this.#nextMatch(),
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
            const block = nearestBlock(this.#lanes[row], timeAt(event), NEAR_PIXELS * nanosPerPixel());
            if (block === undefined) this.line.textContent = "";
            else this.#point(row, block);
            return block !== undefined;
        };
        let [grip, isDrag] = [{ x: 0, from: 0 }, false];
        canvas.addEventListener("pointerdown", (event) => {
            [grip, isDrag] = [{ x: event.clientX, from: this.#view.from }, false];
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", (event) => {
            isDrag ||= canvas.hasPointerCapture(event.pointerId) && Math.abs(event.clientX - grip.x) > CLICK_PIXELS;
            if (isDrag && canvas.hasPointerCapture(event.pointerId))
                this.#show(grip.from - (event.clientX - grip.x) * nanosPerPixel());
            else if (follow(event) && surface.focused) surface.paint();
        });
        canvas.addEventListener("click", (event) => {
            if (!isDrag && follow(event)) this.#select();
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
