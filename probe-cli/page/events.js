// Events, with a row for each outcome.
import { element, section } from "./dom.js";
import { Table, figures } from "./table.js";
import { shareBar } from "./regions.js";
import { amount, count, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
/** @import { EventRow } from "./types.js" */

/** @typedef {EventRow & { probe: number, label: string, mean_ns: number }} Outcome */

/** @param {Model} model */
export function eventsSection(model) {
    if (model.report.events.length === 0) return null;
    /** The count of each event, over all its outcomes. @type {Map<number, number>} */
    const counts = new Map();
    const rows = model.report.events.map((row, place) => {
        const probe = model.views.event_probes[place];
        counts.set(probe, (counts.get(probe) ?? 0) + row.count);
        return {
            ...row,
            probe,
            mean_ns: model.views.event_means_ns[place],
            label: model.labels[probe] + (row.outcome === null ? "" : ` (${row.outcome})`),
        };
    });
    const share = (/** @type {Outcome} */ row) =>
        row.outcome === null ? undefined : row.count / (counts.get(row.probe) || 1);
    const isTimed = (/** @type {Outcome} */ row) => row.total_ns > 0 && row.count > 0;
    /** @type {Column<Outcome>[]} */
    const columns = [
        {
            title: "Event",
            kind: "name",
            key: (row) => row.label,
            cell: (row) => element("span", { title: `${row.path}, ${row.file}:${row.line}` }, row.label),
        },
        figures("Count", (row) => row.count, count),
        figures("Of outcomes", share, (part) => shareBar(part, 1), "The outcome's share of the event's count"),
        figures("Total", (row) => row.total_ns || undefined, time),
        figures("Mean", (row) => (isTimed(row) ? row.mean_ns : undefined), time),
        figures("p50", (row) => row.p50_ns, time),
        figures("p99", (row) => row.p99_ns, time),
        figures("Max", (row) => (isTimed(row) ? row.max_ns : undefined), time),
        { title: "Sums", kind: "text", key: (row) => sums(row, model) || undefined, cell: (row) => sums(row, model) },
    ];
    const table = new Table(model.address, "events", columns, rows);
    model.on("search", () => table.filter((row) => model.matches(row, row.label)));
    return section("events", "Events", [], table.element);
}

/** @param {EventRow} row @param {Model} model */
function sums(row, { wallNs }) {
    const fields = Object.entries(row.sums).map(([field, total]) => {
        if (total === null) return `${field} not finite`;
        return `${field} ${amount(total)}${wallNs > 0 ? ` (${amount((total * 1e9) / wallNs)}/s)` : ""}`;
    });
    return fields.join(", ");
}
