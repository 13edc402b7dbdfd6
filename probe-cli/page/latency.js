// The table of async regions, by the time from a call's first poll to its end.
import { hint, section } from "./dom.js";
import { regionTime, shareBar } from "./regions.js";
import { Table, figures } from "./table.js";
import { count } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
/** @import { Region } from "./types.js" */

/** @param {Model} model */
export function latencySection(model) {
    const rows = model.regions.filter((row) => row.latency_ns !== undefined);
    if (rows.length === 0) return null;
    const wholeNs = rows.reduce((sum, row) => sum + (row.own_latency_ns ?? 0), 0);
    /** @param {Region} row @param {number | undefined} sumNs */
    const mean = (row, sumNs) => (row.calls > 0 && sumNs !== undefined ? Math.floor(sumNs / row.calls) : undefined);
    /** @param {Region} row @param {number | undefined} nanos */
    const ifTimed = (row, nanos) => (row.timed_calls > 0 ? nanos : undefined);
    /** @type {Column<Region>[]} */
    const columns = [
        { title: "Region", kind: "name", key: (row) => model.labels[row.probe], cell: (row) => model.link(row.probe) },
        figures(
            "Own share",
            (row) => row.own_latency_ns ?? undefined,
            (nanos) => shareBar(nanos, wholeNs),
            "Of all latency, the part outside the async regions that it awaits",
        ),
        figures("Calls", (row) => row.calls, count),
        figures("Mean latency", (row) => mean(row, row.latency_ns), regionTime),
        figures("p50", (row) => ifTimed(row, row.latency_p50_ns), regionTime),
        figures("p99", (row) => ifTimed(row, row.latency_p99_ns), regionTime),
        figures("Max", (row) => ifTimed(row, row.latency_max_ns), regionTime),
        figures("Mean pending", (row) => mean(row, row.wait_ns), regionTime, "The time between its polls"),
        figures("Pending now", (row) => row.pending_calls || undefined, count),
        figures("Cancelled", (row) => row.cancelled || undefined, count),
    ];
    const table = new Table(model.address, "latency", columns, rows, "Own share");
    table.mark(model.regions[model.selected]);
    model.on("select", () => table.mark(model.regions[model.selected]));
    model.on("search", () => table.filter((row) => model.found(row.probe)));
    return section("latency", "Latency", [hint("Of async regions, from the first poll to the end.")], table.element);
}
