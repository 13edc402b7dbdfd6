// The call tree as a flame graph, callers above callees. Frames are buttons, so that they have focus and names.
import { button, choice, element, fill, hint, onKeys, readout, section, tail, visible } from "./dom.js";
import { COLOURS } from "./model.js";
import { markedTime } from "./regions.js";
import { ROW_HEIGHT } from "./surface.js";
import { count, counted, percent, sum } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Frame } from "./types.js" */

/**
 * A frame; or without one, the root or a bundle of siblings that are too narrow to see.
 * @typedef {{ frame?: Frame, width: number, parent?: Branch, children: Branch[], place?: number }} Branch
 * @typedef {{ branch: Branch, row: number, left: number, share: number, button: HTMLElement }} Drawn
 */

/** These two are shares of the graph's width. */
const NARROWEST_FRAME = 0.004;
const WIDEST_BUNDLE = 0.1;
const MOST_FLAME_ROWS = 40;
const MOST_CALLERS_SHOWN = 8;

/** What widths can be of. Each takes a time, and the part of that on a core.
 * @typedef {{ name: string, words: string, of: (nanos: number, cpuNs: number) => number }} Weight
 * @type {Weight[]} */
const WEIGHTS = [
    { name: "CPU time", words: " of CPU time", of: (_, cpuNs) => cpuNs },
    { name: "Waiting", words: " of waiting", of: (nanos, cpuNs) => nanos - cpuNs },
    { name: "Both", words: "", of: (nanos) => nanos },
];

/** @param {Model} model */
export function flameSection(model) {
    const { frames, left_out } = model.views.flame;
    if (!frames.some((frame) => frame.width_ns > 0)) return null;
    const weights = model.views.cpu_ns === null ? WEIGHTS.slice(-1) : WEIGHTS;
    const graph = new FlameGraph(model, weights[0]);
    const names = weights.map(({ name }) => name);
    const weigh = choice(model.address, "flame", names, (place) => graph.weigh(weights[place]));
    model.address.watch(["frame"], () => graph.draw());
    const reset = button("Reset zoom", () => model.address.set({ frame: null }));
    const controls = [weigh, hint("Click a frame to zoom."), reset];
    const cut = left_out > 0 && hint(`Left out: the narrowest ${counted(left_out, "frame")}.`);
    const sampled = frames.some((frame) => frame.sampled) && hint("Hatched frames are estimates from samples.");
    return section("flame", "Flame graph", controls, graph.element, graph.line, sampled, cut);
}

class FlameGraph {
    element = element("div", { class: "flame" });
    line = readout();
    /** @type {Drawn[]} */
    #drawn = [];
    /** @type {Branch} */
    root = { width: 0, children: [] };
    /** In the order of the frames. @type {Branch[]} */
    #branches = [];

    /** @param {Model} model @param {Weight} weight */
    constructor(model, weight) {
        this.model = model;
        this.weight = weight;
        onKeys(this.element, {
            ArrowLeft: () => this.#move(0, -1),
            ArrowRight: () => this.#move(0, 1),
            ArrowUp: () => this.#move(-1, 0),
            ArrowDown: () => this.#move(1, 0),
            Escape: () => model.address.set({ frame: null }),
        });
        model.on("search", () => this.#highlight());
        model.on("select", () => this.#highlight());
    }

    /** @param {Weight} weight */
    weigh(weight) {
        const { busy_ns, cpu_ns, flame } = this.model.views;
        this.weight = weight;
        this.root = { width: weight.of(busy_ns, cpu_ns ?? 0), children: [] };
        /** @type {Branch[]} */
        const branches = [];
        for (const [place, frame] of flame.frames.entries()) {
            const parent = frame.parent === null ? this.root : branches[frame.parent];
            branches.push({ frame, place, width: weight.of(frame.width_ns, frame.cpu_width_ns), parent, children: [] });
            parent.children.push(branches[branches.length - 1]);
        }
        for (const { children } of [this.root, ...branches]) children.sort((a, b) => b.width - a.width);
        this.#branches = branches;
        this.draw();
    }

    /** The branch that the address zooms to: a frame by its place, or a bundle by that of its first and their number.
     * @returns {Branch} */
    get #top() {
        const [place, size] = this.model.address.numbers("frame");
        const first = this.#branches[place] ?? this.root;
        if (!first.parent || !size) return first;
        const start = first.parent.children.indexOf(first);
        return bundle(first.parent, first.parent.children.slice(start, start + size));
    }

    draw() {
        const top = this.#top;
        const hadFocus = this.element.contains(document.activeElement);
        const chain = [top];
        while (chain[0].parent && chain.length <= MOST_CALLERS_SHOWN) chain.unshift(chain[0].parent);
        this.#drawn = [];
        chain.slice(0, -1).forEach((caller, row) => this.#add(caller, row, 0, 1).classList.add("caller"));
        this.#addTree(top, chain.length - 1, 0, top.width);
        fill(
            this.element,
            this.#drawn.map((drawn) => drawn.button),
        );
        this.element.style.height = `${Math.max(...this.#drawn.map(({ row }) => row + 1)) * ROW_HEIGHT}px`;
        const own = this.#drawn[chain.length - 1].button;
        own.tabIndex = 0;
        if (hadFocus) own.focus();
        this.line.textContent = this.#describe(top);
        this.#highlight();
    }

    /** @param {Branch} branch @param {number} row @param {number} left @param {number} whole */
    #addTree(branch, row, left, whole) {
        this.#add(branch, row, left, whole > 0 ? branch.width / whole : 1);
        const isOpen = branch.frame ? branch.width >= NARROWEST_FRAME * whole : branch.width === whole;
        if (!isOpen || row + 1 >= MOST_FLAME_ROWS) return;
        for (const child of bundled(branch, whole)) {
            this.#addTree(child, row + 1, left, whole);
            left += child.width / whole;
        }
    }

    /** @param {Branch} branch @param {number} row @param {number} left @param {number} share */
    #add(branch, row, left, share) {
        const description = this.#describe(branch);
        const choose = () => {
            const { frame, place, parent, children } = branch;
            const zoom = frame ? `${place}` : parent ? `${children[0].place}-${children.length}` : null;
            this.model.select(frame?.probe, { frame: zoom });
        };
        const colour = branch.frame ? `colour-${branch.frame.probe % COLOURS}` : "bundle";
        const attributes = {
            class: branch.frame?.sampled ? `${colour} sampled` : colour,
            tabindex: "-1",
            "aria-label": description,
        };
        const made = button(share > 0.045 && tail(this.#label(branch)), choose, attributes);
        Object.assign(made.style, { top: `${row * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * share}%` });
        for (const name of ["pointerenter", "focus"]) {
            made.addEventListener(name, () => (this.line.textContent = description));
        }
        this.#drawn.push({ branch, row, left, share, button: made });
        return made;
    }

    /** @param {Branch} branch */
    #label({ frame, parent, children }) {
        if (frame) return frame.sampled ? visible(frame.sampled.label) : this.model.labels[frame.probe];
        return parent ? `${count(children.length)} narrow` : "all";
    }

    /** @param {Branch} branch */
    #describe(branch) {
        const { frame, width } = branch;
        const region = frame && this.model.regions[frame.probe];
        const isEstimate = region?.estimated || frame?.sampled !== undefined;
        const whole = `${markedTime(width, isEstimate)}${this.weight.words} (${percent(width, this.root.width)})`;
        if (!frame) return `${this.#label(branch)}: ${whole}`;
        if (frame.sampled) {
            const doubt = frame.sampled.too_few ? ", too few to trust" : "";
            return `${this.#label(branch)}: ${whole}, from ${counted(frame.sampled.samples, "sample")}${doubt}`;
        }
        const own = markedTime(this.weight.of(frame.self_ns, frame.self_cpu_ns), region?.self_estimated);
        const calls = counted(frame.calls, "call") + (region?.recursive ? " with the recursive ones" : "");
        const beside = frame.adopted ? ", beside its parent" : "";
        return `${this.#label(branch)}: ${whole}, ${own} self, ${calls}${beside}`;
    }

    #highlight() {
        const { model } = this;
        /** @type {(branch: Branch) => boolean} */
        const found = ({ frame, children }) => {
            if (frame?.sampled) return model.matches(undefined, frame.sampled.label);
            return frame ? model.found(frame.probe) : children.some(found);
        };
        for (const drawn of this.#drawn) {
            drawn.button.classList.toggle("dimmed", model.searching && !found(drawn.branch));
            const { frame } = drawn.branch;
            drawn.button.classList.toggle("selected", frame?.probe === model.selected && !frame.sampled);
        }
    }

    /** Moves the focus. @param {number} down @param {number} right */
    #move(down, right) {
        const from = this.#drawn.find((drawn) => drawn.button === document.activeElement);
        if (!from) return;
        const row = this.#drawn.filter((drawn) => drawn.row === from.row + down);
        const overlaps = (/** @type {Drawn} */ other) =>
            Math.min(other.left + other.share, from.left + from.share) - Math.max(other.left, from.left) > 1e-12;
        (down === 0 ? row[row.indexOf(from) + right] : row.find(overlaps))?.button.focus();
    }
}

/** A branch's children, which are in falling order of width, with the narrow ones in bundles.
 * @param {Branch} parent @param {number} whole @returns {Branch[]} */
function bundled(parent, whole) {
    /** @type {Branch[][]} */
    const groups = [];
    let room = 0;
    for (const child of parent.children.filter(({ width }) => width > 0)) {
        if (child.width > room) {
            groups.push([]);
            room = child.width < NARROWEST_FRAME * whole ? WIDEST_BUNDLE * whole : 0;
        }
        groups[groups.length - 1].push(child);
        room -= child.width;
    }
    return groups.map((children) => (children.length === 1 ? children[0] : bundle(parent, children)));
}

/** @param {Branch} parent @param {Branch[]} children @returns {Branch} */
function bundle(parent, children) {
    return { width: sum(children.map(({ width }) => width)), parent, children };
}
