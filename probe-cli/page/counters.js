// Counters of all four kinds.
import { element, hint, section } from "./dom.js";
import { histogramChart } from "./histogram.js";
import { Table } from "./table.js";
import { amount, count, counted, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
/** @import { CounterRow, Histogram } from "./types.js" */

/** @param {Model} model */
export function countersSection(model) {
    const rows = model.report.counters.map((row, place) => ({ ...row, values: model.views.counter_values[place] }));
    if (rows.length === 0) return null;
    /** @type {Column<CounterRow & { values: Histogram | null }>[]} */
    const columns = [
        {
            title: "Counter",
            kind: "name",
            key: (row) => row.name,
            cell: (row) => element("div", { title: row.path }, row.name, hint(row.description.replaceAll("\n", " "))),
        },
        { title: "Kind", kind: "text", key: (row) => row.kind, cell: (row) => row.kind },
        { title: "Value", key: (row) => row.value, cell: (row) => (row.kind === "timer" ? time : count)(row.value) },
        {
            title: "Details",
            kind: "text",
            key: (row) => counterDetails(row, model.wallNs),
            cell: (row) => {
                const chart = row.values && histogramChart(row.values, count, "value");
                return element("div", {}, counterDetails(row, model.wallNs), chart);
            },
        },
    ];
    const table = new Table(model.address, "counters", columns, rows);
    model.on("search", () => table.filter((row) => model.matches(row, row.description)));
    return section("counters", "Counters", [], table.element);
}

/** @param {CounterRow} row @param {number} wallNs */
function counterDetails({ kind, value, count: uses = 0, peak = 0, max_ns = 0, p50 = 0, p99 = 0, max = 0 }, wallNs) {
    switch (kind) {
        case "gauge":
            return `peak ${count(peak)}`;
        case "timer":
            return `${counted(uses, "timing")}, max ${time(max_ns)}`;
        case "histogram":
            return `p50 ${count(p50)}, p99 ${count(p99)}, max ${count(max)}`;
        default:
            return counted(uses, "addition") + (wallNs > 0 ? `, ${amount((value * 1e9) / wallNs)}/s` : "");
    }
}
