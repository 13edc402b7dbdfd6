// The table of regions.
import { element, hint, prose, section } from "./dom.js";
import { Table, figures } from "./table.js";
import { bytes, count, counted, percent, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
/** @import { Region } from "./types.js" */

/** A time, marked if it rests on a sample of the calls. @param {number} nanos @param {boolean} [estimated] */
export const markedTime = (nanos, estimated) => (estimated ? "~" : "") + time(nanos);

/** @param {number} nanos @param {Region} region */
export const regionTime = (nanos, region) => markedTime(nanos, region.estimated);

/** @param {number} nanos @param {Region} region */
export const selfTime = (nanos, region) => markedTime(nanos, region.self_estimated);

/** @param {Region} region */
export const waitingNs = ({ self_ns, self_cpu_ns }) => (self_cpu_ns === undefined ? undefined : self_ns - self_cpu_ns);

/** @param {Region} region */
export const meanNs = (region) => Math.floor(region.total_ns / Math.max(1, region.calls + region.open_calls));

/** @param {Region} region */
export const regionCalls = ({ calls, open_calls }) =>
    [calls > 0 && count(calls), open_calls > 0 && `${count(open_calls)} open`].filter(Boolean).join(" + ");

/** The perf events of the run and their ratios, outside a region's callees.
 * @param {Model} model
 * @returns {{ name: string, of: (region: Region) => number | undefined, spell: (figure: number) => string }[]} */
export function eventCounts({ regions, report }) {
    const names = Object.keys(regions[0]?.self_metrics ?? {});
    const mark = (/** @type {string[]} */ ...events) =>
        events.some((event) => report.estimated_metrics?.includes(event)) ? "~" : "";
    /** @param {string} name @param {string} above @param {string} below @param {number} factor */
    const ratio = (name, above, below, factor) => ({
        name,
        of: (/** @type {Region} */ { self_metrics: counts }) =>
            counts?.[below] && above in counts ? (factor * counts[above]) / counts[below] : undefined,
        spell: (/** @type {number} */ figure) => mark(above, below) + figure.toFixed(2),
    });
    return [
        ratio("instr/cycle", "instructions", "cycles", 1),
        ratio("misses/1k instr", "cache-misses", "instructions", 1000),
        ...names.map((name) => ({
            name,
            of: (/** @type {Region} */ region) => region.self_metrics?.[name],
            spell: (/** @type {number} */ figure) => mark(name) + count(figure),
        })),
    ];
}

/** @param {Model} model */
export function regionsSection(model) {
    const { regions } = model;
    const { cpu_ns, busy_ns, waiting, hottest } = model.views;
    if (regions.length === 0) return null;
    const busy = regions.some((row) => row.latency_ns !== undefined) ? " busy" : "";
    /** @type {Column<Region>[]} */
    const columns = [
        { title: "Region", kind: "name", key: (row) => model.labels[row.probe], cell: (row) => model.link(row.probe) },
        figures(
            "Share",
            (row) => row.self_cpu_ns ?? row.self_ns,
            (nanos) => shareBar(nanos, cpu_ns ?? busy_ns),
            cpu_ns === null ? "Of all self time" : "Of all CPU time in regions",
        ),
        figures("Self CPU", (row) => row.self_cpu_ns, selfTime, "On a core, outside the regions that it calls"),
        figures("Waiting", waitingNs, selfTime, "Off a core or in MPI, outside the regions that it calls"),
        figures("Lost", (row) => row.lost_ns || undefined, time, "How long other ranks waited because it was uneven"),
        figures(
            "Self",
            (row) => (cpu_ns === null ? row.self_ns : undefined),
            selfTime,
            "The time outside the regions that it calls",
        ),
        figures("Total", (row) => row.total_ns, regionTime, "The time with the regions that it calls"),
        figures(
            "Calls",
            (row) => row.calls + row.open_calls,
            (_, row) => regionCalls(row),
        ),
        figures(`Mean${busy}`, meanNs, regionTime),
        figures(`p99${busy}`, (row) => (row.timed_calls > 0 ? row.p99_ns : undefined), time),
        figures(`Max${busy}`, (row) => (row.timed_calls > 0 ? row.max_ns : undefined), time),
        figures("Moved", (row) => row.mpi_bytes || undefined, bytes, "Sent, received, read or written through MPI"),
        figures("Allocated", (row) => row.alloc_bytes, bytes),
        ...eventCounts(model).map(({ name, of, spell }) =>
            figures(name, of, spell, "Outside the regions that it calls"),
        ),
        figures(
            "Imbalance",
            (row) => row.imbalance,
            (it) => percent(it, 1),
            "(max - min) / max of the ranks' totals",
        ),
        figures(
            "Slowest",
            (row) => row.slowest_rank ?? undefined,
            (rank) => `rank ${rank}`,
        ),
    ];
    const most = (/** @type {(row: Region) => number | undefined} */ figure) =>
        regions.reduce((most, row) => Math.max(most, figure(row) ?? 0), 0);
    const isMostlyLost = most((row) => row.lost_ns) > most((row) => row.self_cpu_ns ?? row.self_ns);
    const table = new Table(columns, regions, isMostlyLost ? "Lost" : cpu_ns === null ? "Self" : "Self CPU");
    const numberShown = hint(counted(regions.length, "region"));
    table.mark(regions[model.selected]);
    model.on("select", () => table.mark(regions[model.selected]));
    model.on("search", () => {
        const found = (/** @type {Region} */ row) => model.found(row.probe);
        table.filter(found);
        const part = model.searching ? `${count(regions.filter(found).length)} of ` : "";
        numberShown.textContent = part + counted(regions.length, "region");
    });
    const lead = hottest && element("p", { class: "hottest" }, prose(hottest));
    return section("regions", "Regions", [numberShown], lead, table.element, waiting && hint(prose(waiting)));
}

/** @param {number} part @param {number} whole */
export function shareBar(part, whole) {
    const bar = element("span", { class: "share" }, percent(part, whole));
    bar.style.backgroundSize = `${whole > 0 ? (100 * part) / whole : 0}% 100%`;
    return bar;
}
