// The run, and the state that the views share: the search and the selected region.
import { button, element, swatch, tail, visible } from "./dom.js";

/** @import { Region, Report, Row, Views } from "./types.js" */

/** As many as `theme.css` has. */
export const COLOURS = 10;

export class Model {
    /** @type {Record<"search" | "select" | "theme", (() => void)[]>} */
    #listeners = { search: [], select: [], theme: [] };
    /** @type {string[]} */
    #words = [];
    /** @type {boolean[]} */
    #found = [];
    selected = 0;

    /** @param {Report} report @param {Views} views */
    constructor(report, views) {
        this.report = report;
        this.views = views;
        this.labels = views.labels.map(visible);
        /** @type {Region[]} */
        this.regions = report.regions.map((row, probe) => ({ ...row, ...views.regions[probe], probe }));
        const weight = (/** @type {Region} */ region) => region.self_cpu_ns ?? region.self_ns;
        this.selected = this.regions.reduce((top, it) => (weight(it) > weight(this.regions[top]) ? it.probe : top), 0);
        this.wallNs = report.processes.reduce((most, process) => Math.max(most, process.wall_ns), 0);
    }

    static async load() {
        const embedded = (/** @type {string} */ id) => document.getElementById(id)?.textContent ?? "";
        const characters = atob(embedded("views"));
        const packed = new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
        const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
        return new Model(JSON.parse(embedded("report")), await new Response(unpacked).json());
    }

    /** @param {"search" | "select" | "theme"} change @param {() => void} listener */
    on(change, listener) {
        this.#listeners[change].push(listener);
    }

    /** @param {"search" | "select" | "theme"} change */
    announce(change) {
        this.#listeners[change].forEach((listener) => listener());
    }

    /** @param {string} query words that must all occur, in any case */
    search(query) {
        this.#words = query.toLowerCase().split(/\s+/).filter(Boolean);
        this.#found = this.labels.map((label, probe) => this.matches(this.regions[probe], label));
        this.announce("search");
    }

    /** @param {Row | undefined} row @param {string} label */
    matches(row, label) {
        const text = (row ? `${label} ${row.name} ${row.path} ${row.file}` : label).toLowerCase();
        return this.#words.every((word) => text.includes(word));
    }

    get searching() {
        return this.#words.length > 0;
    }

    /** @param {number} probe */
    found(probe) {
        return this.#found[probe] ?? true;
    }

    /** Only regions have details to show. @param {number} probe */
    select(probe) {
        if (probe >= this.regions.length) return;
        this.selected = probe;
        this.announce("select");
    }

    /** A probe's label, which selects it if it is a region. @param {number} probe */
    link(probe) {
        const content = element("span", { class: "label" }, swatch(probe % COLOURS), tail(this.labels[probe]));
        const region = this.regions[probe];
        return region ? button(content, () => this.select(probe), { class: "link", title: region.name }) : content;
    }
}
