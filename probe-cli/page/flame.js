// The call tree as a flame graph, callers above callees. Frames are buttons, so that they have focus and names.
import { button, element, fill, hint, onKeys, readout, section, tail } from "./dom.js";
import { COLOURS } from "./model.js";
import { markedTime } from "./regions.js";
import { ROW_HEIGHT } from "./surface.js";
import { count, counted, percent, sum } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Frame } from "./types.js" */

/**
 * A frame; or without one, the root or a bundle of siblings that are too narrow to see.
 * @typedef {{ frame?: Frame, width: number, parent?: Branch, children: Branch[] }} Branch
 * @typedef {{ branch: Branch, row: number, left: number, share: number, button: HTMLElement }} Drawn
 */

/** These two are shares of the graph's width. */
const NARROWEST_FRAME = 0.004;
const WIDEST_BUNDLE = 0.1;
const MOST_FLAME_ROWS = 40;
const MOST_CALLERS_SHOWN = 8;

/** @param {Model} model */
export function flameSection(model) {
    const { frames, left_out } = model.views.flame;
    if (!frames.some((frame) => frame.width_ns > 0)) return null;
    const graph = new FlameGraph(model);
    const controls = [hint("Click a frame to zoom."), button("Reset zoom", () => graph.zoom(graph.root))];
    const cut = left_out > 0 && hint(`Left out: the narrowest ${counted(left_out, "frame")}.`);
    return section("flame", "Flame graph", controls, graph.element, graph.line, cut);
}

class FlameGraph {
    element = element("div", { class: "flame" });
    line = readout();
    /** @type {Drawn[]} */
    #drawn = [];

    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        /** @type {Branch} */
        this.root = { width: model.views.busy_ns, children: [] };
        /** @type {Branch[]} */
        const branches = [];
        for (const frame of model.views.flame.frames) {
            const parent = frame.parent === null ? this.root : branches[frame.parent];
            branches.push({ frame, width: frame.width_ns, parent, children: [] });
            parent.children.push(branches[branches.length - 1]);
        }
        onKeys(this.element, {
            ArrowLeft: () => this.#move(0, -1),
            ArrowRight: () => this.#move(0, 1),
            ArrowUp: () => this.#move(-1, 0),
            ArrowDown: () => this.#move(1, 0),
            Escape: () => this.zoom(this.root),
        });
        model.on("search", () => this.#highlight());
        model.on("select", () => this.#highlight());
        this.zoom(this.root);
    }

    /** @param {Branch} top */
    zoom(top) {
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
        this.#add(branch, row, left, branch.width / whole);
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
            if (branch.frame) this.model.select(branch.frame.probe);
            this.zoom(branch);
        };
        const colour = branch.frame ? `colour-${branch.frame.probe % COLOURS}` : "bundle";
        const attributes = { class: colour, tabindex: "-1", "aria-label": description };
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
        if (frame) return this.model.labels[frame.probe];
        return parent ? `${count(children.length)} narrow` : "all";
    }

    /** @param {Branch} branch */
    #describe(branch) {
        const { frame, width } = branch;
        const region = frame && this.model.regions[frame.probe];
        const whole = `${markedTime(width, region?.estimated)} (${percent(width, this.root.width)})`;
        const own = frame && `${markedTime(frame.self_ns, region?.self_estimated)} self`;
        return `${this.#label(branch)}: ${whole}${frame ? `, ${own}, ${counted(frame.calls, "call")}` : ""}`;
    }

    #highlight() {
        const { model } = this;
        /** @type {(branch: Branch) => boolean} */
        const found = ({ frame, children }) => (frame ? model.found(frame.probe) : children.some(found));
        for (const drawn of this.#drawn) {
            drawn.button.classList.toggle("dimmed", model.searching && !found(drawn.branch));
            drawn.button.classList.toggle("selected", drawn.branch.frame?.probe === model.selected);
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
    return groups.map((children) =>
        children.length === 1 ? children[0] : { width: sum(children.map(({ width }) => width)), parent, children },
    );
}
