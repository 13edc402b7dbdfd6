// Where the threads were when the run was killed, ended or read.
import { element, hint, prose, section } from "./dom.js";
import { counted, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Stack } from "./types.js" */

const MOST_STACKS = 24;
const CALLS_AT_EACH_END = 12;

/** @param {Model} model */
export function stacksSection(model) {
    const { stacks } = model.views;
    if (stacks.length === 0) return null;
    // The rarest are first and the commonest last, and both matter.
    const shown = stacks.filter((_, place) => place < MOST_STACKS - 1 || place === stacks.length - 1);
    const hidden = stacks.length - shown.length;
    return section(
        "stacks",
        "Open stacks",
        [hint("Calls that had not ended, outermost first, with their time so far.")],
        element("div", { class: "cards" }, ...shown.map((stack) => stackCard(model, stack))),
        hidden > 0 && hint(prose(`${counted(hidden, "more stack")}; \`probe stacks --full\` shows all.`)),
    );
}

/** @param {Model} model @param {Stack} stack */
function stackCard(model, { who, state, departs_at, calls, awaited }) {
    const folded = calls.length - 2 * CALLS_AT_EACH_END;
    const lines = calls.flatMap(({ probe, min_ns, max_ns, timed }, depth) => {
        if (folded > 1 && depth >= CALLS_AT_EACH_END && depth < CALLS_AT_EACH_END + folded) {
            return depth === CALLS_AT_EACH_END
                ? [element("li", { class: "hint" }, `… ${counted(folded, "call")}`)]
                : [];
        }
        const span = timed ? [...new Set([time(min_ns), time(max_ns)])].join(" to ") : `under ${time(max_ns)}`;
        const mark = depth === departs_at && element("em", {}, "differs from here");
        return [element("li", {}, model.link(probe), mark, element("span", { class: "figure" }, span))];
    });
    const title = element("h3", {}, element("span", { class: `state ${state}` }, state), who);
    const stopsShort = departs_at === calls.length && element("li", {}, element("em", {}, "others are further in"));
    const remarks = (calls.length > 0 ? awaited : ["Outside any region"]).map((line) => hint(line));
    const list = element("ol", { class: "calls" }, ...lines, stopsShort);
    return element("div", { class: "card" }, title, list, ...remarks);
}
