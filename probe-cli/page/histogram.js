// A histogram on a logarithmic axis.
import { element } from "./dom.js";
import { counted } from "./units.js";

/** @import { Histogram } from "./types.js" */

/** A narrow distribution gets empty bins on both sides, so that it looks narrow. */
const FEWEST_OCTAVES = 4;

/** @param {Histogram} histogram @param {(value: number) => string} spell @param {string} noun what is counted */
export function histogramChart({ per_octave, first, counts }, spell, noun) {
    const bins = Math.max(FEWEST_OCTAVES * per_octave, counts.length);
    const start = Math.max(0, first - Math.floor((bins - counts.length) / 2));
    const edge = (/** @type {number} */ bin) => spell(start + bin === 0 ? 0 : 2 ** ((start + bin) / per_octave));
    const tallest = Math.max(...counts);
    const bars = Array.from({ length: bins }, (_, bin) => {
        const number = counts[start + bin - first] ?? 0;
        const bar = element("span", {});
        // A single slow call must not vanish beside a million others.
        bar.style.height = number > 0 ? `max(2px, ${(100 * number) / tallest}%)` : "0";
        return element("div", { title: `${edge(bin)} to ${edge(bin + 1)}: ${counted(number, noun)}` }, bar);
    });
    const ticks = per_octave > 1 || bins % 2 === 0 ? [0, bins / 2, bins] : [0, bins];
    const summary = `Histogram; the tallest bar is ${bars[first - start + counts.indexOf(tallest)].title}`;
    return element(
        "div",
        { class: "histogram", role: "img", "aria-label": summary },
        element("div", { class: "bars" }, ...bars),
        element("div", { class: "axis" }, ...ticks.map((bin) => element("span", {}, edge(bin)))),
    );
}
