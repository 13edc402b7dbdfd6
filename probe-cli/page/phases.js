// The phases of each enum as stacked bars: one for the run, and one for each rank or thread.
import { element, section, stackedBar, swatch } from "./dom.js";
import { columnName } from "./heat.js";
import { COLOURS } from "./model.js";
import { count, percent, sum, time } from "./units.js";

/** @import { Model } from "./model.js" */

/** More bars than this are thin, and only some have their name beside them. */
const MOST_THICK_BARS = 16;

/** @param {Model} model */
export function phasesSection(model) {
    const { phases } = model.report;
    const groups = [...new Set(phases.map((phase) => phase.group))];
    if (groups.length === 0) return null;
    const placesOf = (/** @type {string} */ group) => [...phases.keys()].filter((at) => phases[at].group === group);
    return section("phases", "Phases", [], ...groups.map((group) => phaseGroup(model, group, placesOf(group))));
}

/** @param {Model} model @param {string} group @param {number[]} places its rows of the report */
function phaseGroup({ report, views }, group, places) {
    const phases = places.map((place) => report.phases[place]);
    const colours = places.map((place) => views.phase_probes[place] % COLOURS);
    const totals = phases.map((phase) => phase.total_ns);
    /** @param {string} name @param {number[]} times @param {number} longest */
    const bar = (name, times, longest) => {
        const whole = sum(times);
        const parts = times.map((size, at) => {
            const title = `${phases[at].name} on ${name}: ${time(size)}, ${percent(size, whole)}`;
            return { size, colour: colours[at], title, text: percent(size, whole) };
        });
        const total = element("span", { class: "figure" }, time(whole));
        return element("div", {}, element("span", {}, name), stackedBar(parts, whole / longest), total);
    };
    const legend = phases.map((phase, at) => {
        const figures = element("span", { class: "hint" }, ` ${time(phase.total_ns)}, ${count(phase.count)}×`);
        return element("li", {}, swatch(colours[at]), phase.name, figures);
    });
    const grid = views.grids.find(({ phases }) => places.every((place) => place < phases.length));
    const owners = (grid?.columns ?? []).flatMap((_, column) => {
        const times = places.map((place) => grid?.phases[place][column] ?? 0);
        return grid && sum(times) > 0 ? [{ name: columnName(grid, column), times }] : [];
    });
    const longest = Math.max(...owners.map(({ times }) => sum(times)));
    const style = owners.length > MOST_THICK_BARS ? "bar-list thin" : "bar-list";
    return element(
        "div",
        { class: "phase-group" },
        element("h3", {}, group),
        element("ul", { class: "legend" }, ...legend),
        element("div", { class: "bar-list" }, bar("all", totals, sum(totals))),
        owners.length > 1 && element("div", { class: style }, ...owners.map((it) => bar(it.name, it.times, longest))),
    );
}
