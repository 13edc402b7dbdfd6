// The run over time: a column for each period, with a part for each of the largest regions.
import { button, choice, element, fill, hint, onKeys, readout, section } from "./dom.js";
import { COLOURS } from "./model.js";
import { amount, count, sum, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Periods } from "./types.js" */

/** `at` is the place among a period's figures. A column's height is its figure over its length, times `scale`.
 * @typedef {{ name: string, at: number, scale: number, unit: string, spell: (figure: number) => string }} Measure
 * @type {Record<string, Measure>} */
const MEASURES = {
    cpu: { name: "CPU time", at: 0, scale: 1, unit: "threads running", spell: time },
    self: { name: "Self time", at: 0, scale: 1, unit: "threads in regions", spell: time },
    waiting: { name: "Waiting", at: 1, scale: 1, unit: "threads waiting", spell: time },
    calls: { name: "Calls", at: 2, scale: 1e9, unit: "calls a second", spell: count },
};
const MOST_PARTS_NAMED = 3;

/** @param {Model} model */
export function periodsSection(model) {
    const { periods, cpu_ns } = model.views;
    if (!periods) return null;
    const measures = [...(cpu_ns === null ? [MEASURES.self] : [MEASURES.cpu, MEASURES.waiting]), MEASURES.calls];
    const chart = new PeriodChart(model, periods);
    const names = measures.map(({ name }) => name);
    const controls = [
        choice(model.address, "periods", names, (place) => chart.draw(measures[place])),
        hint("Click a period for its report."),
    ];
    const legend = periods.series.flatMap(({ probe }) => (probe === null ? [] : element("li", {}, model.link(probe))));
    const [edges, [shown, files]] = [periods.edges_ns, periods.files];
    const ends = [edges[0], edges[edges.length - 1]].map((nanos) => element("span", {}, time(nanos)));
    return section(
        "periods",
        "Over time",
        controls,
        element("ul", { class: "legend" }, ...legend),
        chart.top,
        chart.element,
        element("div", { class: "period-axis hint" }, ...ends),
        chart.line,
        chart.command,
        shown < files && hint(`This chart has ${count(shown)} of the run's ${count(files)} files, evenly spaced.`),
    );
}

class PeriodChart {
    element = element("div", { class: "periods" });
    top = hint();
    line = readout();
    command = element("div", {});

    /** @param {Model} model @param {Periods} periods */
    constructor(model, periods) {
        this.model = model;
        this.periods = periods;
        const move = (/** @type {"previousElementSibling" | "nextElementSibling"} */ side) => () => {
            const next = document.activeElement?.[side];
            if (next instanceof HTMLElement) next.focus();
        };
        onKeys(this.element, { ArrowLeft: move("previousElementSibling"), ArrowRight: move("nextElementSibling") });
        model.address.watch(["period"], () => this.#offerReport(model.address.numbers("period")[0]));
    }

    /** @param {Measure} measure */
    draw(measure) {
        const { edges_ns: edges, series } = this.periods;
        const columns = edges.slice(1).map((to, period) => {
            const parts = series.map(({ probe, figures }) => ({ probe, figure: figures[period][measure.at] }));
            return { from: edges[period], to, parts, whole: sum(parts.map(({ figure }) => figure)) };
        });
        const highest = Math.max(...columns.map(({ from, to, whole }) => whole / (to - from)));
        this.top.textContent = `At the top: ${amount(highest * measure.scale)} ${measure.unit}`;
        const drawn = columns.map(({ from, to, parts }, period) => {
            const description = this.#describe(`${time(from)} to ${time(to)}`, parts, measure);
            const attributes = { "aria-label": description, tabindex: period === 0 ? "0" : "-1" };
            const column = button(null, () => this.model.address.set({ period: `${period}` }), attributes);
            column.style.flexGrow = `${(1000 * (to - from)) / (edges[edges.length - 1] - edges[0])}`;
            for (const { probe, figure } of parts.filter((part) => part.figure > 0)) {
                const part = element("span", { class: probe === null ? "others" : `colour-${probe % COLOURS}` });
                part.style.height = `${(100 * figure) / (to - from) / highest}%`;
                column.append(part);
            }
            for (const name of ["pointerenter", "focus"]) {
                column.addEventListener(name, () => (this.line.textContent = description));
            }
            return column;
        });
        fill(this.element, drawn);
    }

    /** @param {string} period @param {{ probe: number | null, figure: number }[]} parts @param {Measure} measure */
    #describe(period, parts, { spell }) {
        const largest = parts.filter(({ figure }) => figure > 0).sort((a, b) => b.figure - a.figure);
        const named = largest.slice(0, MOST_PARTS_NAMED).map(({ probe, figure }) => {
            const isEstimate = spell === time && this.model.regions[probe ?? -1]?.self_estimated;
            return `${probe === null ? "other regions" : this.model.labels[probe]} ${isEstimate ? "~" : ""}${spell(figure)}`;
        });
        return `${period}: ${named.join(", ") || "nothing"}`;
    }

    /** @param {number | undefined} period */
    #offerReport(period = Infinity) {
        const [from, to] = this.periods.edges_ns.slice(period);
        if (to === undefined) return fill(this.command, []);
        const [start, end] = [from, to].map((nanos) => `${Math.round(nanos / 1000) / 1000}ms`);
        const command = `${this.model.views.report_command} --from ${start} --to ${end}`;
        fill(this.command, [this.model.command(command).element]);
    }
}
