// The panel about the selected region.
import { button, element, fill, hint, onKeys, tail, visible } from "./dom.js";
import { histogramChart } from "./histogram.js";
import {
    eventCounts,
    longestNs,
    longestTime,
    markedTime,
    regionCalls,
    regionTime,
    selfTime,
    waitingNs,
} from "./regions.js";
import { bytes, count, counted, percent, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Inside, Links, Region } from "./types.js" */

/** @param {Model} model */
export function detailsPanel(model) {
    if (model.regions.length === 0) return null;
    const panel = element("aside", { id: "details", tabindex: "-1", "aria-label": "The selected region" });
    const { address } = model;
    /** Where the focus returns when the panel is closed. @type {Element | null} */
    let opener = null;
    const close = () => {
        address.set({ panel: "closed" });
        if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
    const closer = button("×", close, { class: "close", "aria-label": "Close the panel" });
    onKeys(panel, { Escape: close });
    const draw = () => {
        const hadFocus = panel.contains(document.activeElement);
        panel.hidden = address.get("panel") === "closed";
        panel.classList.toggle("chosen", !panel.hidden && address.get("region") !== null);
        fill(panel, [closer, ...regionDetails(model, model.regions[model.selected])]);
        panel.scrollTop = 0;
        if (hadFocus) panel.focus({ preventScroll: true });
        else opener = document.activeElement;
    };
    address.watch(["region", "panel"], draw);
    return panel;
}

/** @param {Model} model @param {Region} region */
function regionDetails(model, region) {
    const { durations, latencies, inside, file, line } = region;
    const heading = (/** @type {string} */ title) => element("h3", {}, title);
    return [
        element("h2", {}, model.labels[region.probe]),
        region.name !== model.labels[region.probe] && element("code", { class: "signature" }, region.name),
        hint(file && `${file}:${line} · `, `level ${region.level} · ${region.category}`),
        element("dl", { class: "figures" }, ...regionFigures(model, region)),
        region.estimated &&
            hint(`Only ${count(region.timed_calls)} of its calls were timed, so a longer one may have been missed.`),
        inside && heading("Inside its self time"),
        inside && functionList(inside, region.self_cpu_ns ?? region.self_ns),
        heading(latencies ? "Busy time per call" : "Time per call"),
        durations ? histogramChart(durations, time, "call") : hint("No timed call has ended."),
        latencies && heading("Latency, from the first poll to the end"),
        latencies && histogramChart(latencies, time, "call"),
        heading("Callers"),
        linkList(model, region.callers, region),
        region.recursive && hint("It is recursive. The run counts its calls together, whoever made them."),
        heading("Callees"),
        region.callees.links.length > 0 ? linkList(model, region.callees) : hint("No recorded region."),
    ];
}

/** @param {Model} model @param {Region} region */
function regionFigures(model, region) {
    const wholeNs = model.views.cpu_ns ?? model.views.busy_ns;
    /** @param {string} name @param {number | null | undefined} figure @param {(figure: number) => string} spell */
    const entry = (name, figure, spell) =>
        typeof figure === "number" && element("div", {}, element("dt", {}, name), element("dd", {}, spell(figure)));
    const ifTimed = (/** @type {number} */ nanos) => (region.timed_calls > 0 ? nanos : undefined);
    const busy = region.latency_ns === undefined ? "" : " busy";
    const marked = (/** @type {number} */ nanos) => regionTime(nanos, region);
    const ifCaller = (/** @type {number | undefined} */ nanos) =>
        region.self_ns === region.total_ns ? undefined : nanos;
    return [
        entry("self CPU", region.self_cpu_ns, (nanos) => selfTime(nanos, region)),
        entry("waiting", waitingNs(region), (nanos) => selfTime(nanos, region)),
        entry("total CPU", ifCaller(region.cpu_ns), marked),
        entry("self", ifCaller(region.self_ns), (nanos) => selfTime(nanos, region)),
        entry("total", region.total_ns, marked),
        entry("total share", region.cpu_ns ?? region.total_ns, (nanos) => percent(nanos, wholeNs)),
        entry("calls", region.calls, () => regionCalls(region)),
        entry(`mean${busy}`, region.mean_ns, marked),
        entry(`min${busy}`, ifTimed(region.min_ns), marked),
        entry(`p50${busy}`, ifTimed(region.p50_ns), marked),
        entry(`p99${busy}`, ifTimed(region.p99_ns), marked),
        entry(`max${busy}`, longestNs(model, region), (nanos) => longestTime(nanos, region)),
        entry("least on a rank", region.rank_min_ns, marked),
        entry("rank mean", region.rank_mean_ns, marked),
        entry(`most, rank ${region.slowest_rank ?? 0}`, region.rank_max_ns, marked),
        entry("pending", region.wait_ns, marked),
        entry("polls", region.polls, count),
        entry("cancelled", region.cancelled, count),
        entry("latency p50", region.latency_p50_ns, marked),
        entry("latency p99", region.latency_p99_ns, marked),
        entry("allocations", region.allocs, count),
        entry("allocated", region.alloc_bytes, bytes),
        ...eventCounts(model).map(({ name, of, spell }) => entry(name, of(region), spell)),
    ];
}

/** @param {Inside} inside @param {number} selfNs */
function functionList({ samples, too_few, functions, left_out }, selfNs) {
    const lines = functions.map(({ label, name, source, cpu_ns }) =>
        element(
            "li",
            { title: name },
            element("span", { class: "label" }, tail(visible(label))),
            element("span", { class: "figure hint" }, visible(source)),
            element("span", { class: "figure" }, `~${percent(cpu_ns, selfNs)}`),
        ),
    );
    const basis = `Estimates from ${counted(samples, "sample")}${too_few ? ", too few to trust" : ""}.`;
    const rest = left_out > 0 && `And ${count(left_out)} smaller. `;
    return element("ol", { class: "calls inside" }, ...lines, element("li", { class: "hint" }, rest, basis));
}

/** The times are those of `callee`, or else of each link's own region.
 * @param {Model} model @param {Links} neighbours @param {Region} [callee] */
function linkList(model, { links, left_out }, callee) {
    const isEstimate = (/** @type {number | null} */ probe) => (callee ?? model.regions[probe ?? -1])?.estimated;
    const lines = links.map(({ probe, calls, total_ns }) =>
        element(
            "li",
            {},
            probe === null ? element("span", { class: "hint" }, "no region") : model.link(probe),
            element("span", { class: "figure hint" }, calls !== null && counted(calls, "call")),
            element(
                "span",
                { class: "figure" },
                total_ns === null ? "recursive" : markedTime(total_ns, isEstimate(probe)),
            ),
        ),
    );
    const rest = left_out > 0 && element("li", { class: "hint" }, `and ${count(left_out)} shorter`);
    return element("ol", { class: "calls" }, ...lines, rest);
}
