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
export const regionCalls = ({ calls, open_calls }) =>
    [calls > 0 && count(calls), open_calls > 0 && `${count(open_calls)} open`].filter(Boolean).join(" + ");

/** An open call may have outlasted all that have ended. An async region's open calls are not busy all the while.
 * @param {Model} model @param {Region} region */
export function longestNs({ openNs }, { probe, timed_calls, max_ns, latency_ns }) {
    const open = latency_ns === undefined ? openNs.get(probe) : undefined;
    return timed_calls > 0 ? Math.max(max_ns, open ?? 0) : open;
}

/** @param {number} nanos @param {Region} region */
export const longestTime = (nanos, region) => (nanos > region.max_ns ? `≥ ${time(nanos)}` : regionTime(nanos, region));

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
    const { cpu_ns, busy_ns, waiting, hottest, basis } = model.views;
    if (regions.length === 0) return null;
    const busy = regions.some((row) => row.latency_ns !== undefined) ? " busy" : "";
    // An MPI job's own columns take the room of some that are in the panel, or that the lost time says better.
    const isMpi = regions.some((row) => row.lost_ns !== undefined);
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
        figures(
            "Lost",
            (row) => row.lost_ns || undefined,
            selfTime,
            "How long other ranks waited because it was uneven",
        ),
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
        figures(`Mean${busy}`, (row) => (isMpi ? undefined : row.mean_ns), regionTime),
        figures(`p99${busy}`, (row) => (row.timed_calls > 0 && !isMpi ? row.p99_ns : undefined), regionTime),
        figures(`Max${busy}`, (row) => longestNs(model, row), longestTime),
        figures("Moved", (row) => row.mpi_bytes || undefined, bytes, "Sent, received, read or written through MPI"),
        figures("Allocated", (row) => row.alloc_bytes, bytes),
        ...eventCounts(model).map(({ name, of, spell }) =>
            figures(name, of, spell, "Outside the regions that it calls"),
        ),
        figures(
            "Imbalance",
            (row) => (isMpi ? undefined : row.imbalance),
            (it, row) => (row.estimated ? "~" : "") + percent(it, 1),
            "(max - min) / max of the ranks' totals",
        ),
        figures(
            "Slowest",
            (row) => row.slowest_rank ?? undefined,
            (rank) => `rank ${rank}`,
        ),
    ];
    const table = new Table(
        model.address,
        "regions",
        columns,
        regions,
        model.isMostlyLost ? "Lost" : cpu_ns === null ? "Self" : "Self CPU",
    );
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
    const remarks = [waiting, basis].map((sentence) => sentence && hint(prose(sentence)));
    return section("regions", "Regions", [numberShown], lead, table.element, ...remarks);
}

/** @param {number} part @param {number} whole */
export function shareBar(part, whole) {
    const bar = element("span", { class: "share" }, percent(part, whole));
    bar.style.backgroundSize = `${whole > 0 ? (100 * part) / whole : 0}% 100%`;
    return bar;
}
