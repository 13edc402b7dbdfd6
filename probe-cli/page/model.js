// The run, and the state that the views share: the search and the selected region.
import { Address } from "./address.js";
import { button, copyable, element, hint, swatch, tail, visible } from "./dom.js";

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
    #firstWithLabel;
    selected = 0;
    address = new Address();

    /** @param {Report} report @param {Views} views */
    constructor(report, views) {
        this.report = report;
        this.views = views;
        this.labels = views.labels.map(visible);
        this.#firstWithLabel = new Map([...this.labels.entries()].reverse().map(([probe, label]) => [label, probe]));
        /** @type {Region[]} */
        this.regions = report.regions.map((row, probe) => ({ ...row, ...views.regions[probe], probe }));
        const most = (/** @type {(region: Region) => number} */ figure) =>
            this.regions.reduce((most, region) => Math.max(most, figure(region)), 0);
        const [lost, busy] = [
            (/** @type {Region} */ it) => it.lost_ns ?? 0,
            (/** @type {Region} */ it) => it.self_cpu_ns ?? it.self_ns,
        ];
        /** Whether the ranks lose more by waiting for one region than any region takes. */
        this.isMostlyLost = most(lost) > most(busy);
        // At first the panel shows the top row of the table that leads.
        /** @type {(region: Region) => number} */
        const weight = views.latency_leads ? (it) => it.own_latency_ns ?? 0 : this.isMostlyLost ? lost : busy;
        const largest = this.regions.reduce((top, it) => (weight(it) > weight(this.regions[top]) ? it.probe : top), 0);
        /** The time so far of each region's longest open call. @type {Map<number, number>} */
        this.openNs = new Map();
        for (const { probe, max_ns, timed } of views.stacks.flatMap((stack) => stack.calls)) {
            if (timed) this.openNs.set(probe, Math.max(max_ns, this.openNs.get(probe) ?? 0));
        }
        this.wallNs = report.processes.reduce((most, process) => Math.max(most, process.wall_ns), 0);
        this.address.watch(["region"], () => {
            const wanted = this.address.get("region");
            this.selected = this.regions.find(({ probe }) => this.#nameInAddress(probe) === wanted)?.probe ?? largest;
            this.announce("select");
        });
        this.address.watch(["search"], () => {
            this.#words = this.query.toLowerCase().split(/\s+/).filter(Boolean);
            this.#found = this.labels.map((label, probe) => this.matches(this.regions[probe], label));
            this.announce("search");
        });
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
        this.address.adjust({ search: query || null });
    }

    get query() {
        return this.address.get("search") ?? "";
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

    /** Only regions have details to show.
     * @param {number | undefined} probe @param {Record<string, string | null>} also what else the same step changes */
    select(probe, also = {}) {
        const isRegion = probe !== undefined && probe < this.regions.length;
        this.address.set(isRegion ? { region: this.#nameInAddress(probe), panel: null, ...also } : also);
    }

    /** Its label, which unlike its number stays the same when the page is made anew. @param {number} probe */
    #nameInAddress(probe) {
        const label = this.labels[probe];
        return this.#firstWithLabel.get(label) === probe ? label : `${label} #${probe}`;
    }

    /** A command to copy, which says where to run it. `write` gives it other words. @param {string} words */
    command(words) {
        const { commands_host, commands_prefix } = this.views;
        const code = element("code", {}, commands_prefix + words);
        const write = (/** @type {string} */ others) => (code.textContent = visible(commands_prefix + others));
        return { element: copyable(code, commands_host && hint(`on ${commands_host}`)), write };
    }

    /** A probe's label, which selects it if it is a region. @param {number} probe */
    link(probe) {
        const content = element("span", { class: "label" }, swatch(probe % COLOURS), tail(this.labels[probe]));
        const region = this.regions[probe];
        return region ? button(content, () => this.select(probe), { class: "link", title: region.name }) : content;
    }
}
