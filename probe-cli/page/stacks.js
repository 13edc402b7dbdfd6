// Where the threads were when the run was killed, ended or read.
import { button, element, fill, hint, section } from "./dom.js";
import { count, counted, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Stack } from "./types.js" */

const MOST_STACKS = 6;
const CALLS_AT_EACH_END = 12;

/** @param {Model} model */
export function stacksSection(model) {
    const { stacks, without_stacks } = model.views;
    if (stacks.length === 0) return null;
    const cards = element("div", { class: "cards" });
    const more = button(`Show all ${count(stacks.length)} stacks`, () => model.address.set({ stacks: "all" }));
    // The rarest are first and the commonest last, and both matter. So do those outside any region.
    const last = stacks.map(({ calls }) => calls.length > 0).lastIndexOf(true);
    model.address.watch(["stacks"], () => {
        const all = model.address.get("stacks") === "all";
        const shown = stacks.filter(
            ({ calls }, at) => all || at < MOST_STACKS - 1 || at === last || calls.length === 0,
        );
        fill(
            cards,
            shown.map((stack) => stackCard(model, stack)),
        );
        more.hidden = shown.length === stacks.length;
    });
    const controls = [hint("Calls that had not ended, outermost first, with their time so far."), more];
    return section("stacks", "Open stacks", controls, cards, ...without_stacks.map((line) => hint(line)));
}

/** @param {Model} model @param {Stack} stack */
function stackCard(model, stack) {
    const { who, state, calls, awaited, size } = stack;
    const title = element("h3", {}, element("span", { class: `state ${state}` }, state), who);
    const remarks = (calls.length > 0 ? awaited : ["Outside any region"]).map((line) => hint(line));
    return element("div", { class: "card" }, title, callList(model, stack), ...remarks, size > 1 && memberList(stack));
}

/** A long one is without its middle, until the reader asks for that. @param {Model} model @param {Stack} stack */
function callList(model, { departs_at, calls }) {
    const list = element("ol", { class: "calls" });
    /** @param {number} from @param {number} [to] */
    const lines = (from, to) =>
        calls.slice(from, to).map(({ probe, min_ns, max_ns, timed }, at) => {
            const span = timed ? [...new Set([time(min_ns), time(max_ns)])].join(" to ") : `under ${time(max_ns)}`;
            const mark = from + at === departs_at && element("em", {}, "differs from here");
            return element("li", {}, model.link(probe), mark, element("span", { class: "figure" }, span));
        });
    const stopsShort = departs_at === calls.length && element("li", {}, element("em", {}, "others are further in"));
    const unfold = () => fill(list, [...lines(0), stopsShort]);
    const folded = calls.length - 2 * CALLS_AT_EACH_END;
    if (folded > 1) {
        const middle = element("li", {}, button(`… ${counted(folded, "call")}`, unfold, { class: "link hint" }));
        fill(list, [...lines(0, CALLS_AT_EACH_END), middle, ...lines(CALLS_AT_EACH_END + folded), stopsShort]);
    } else {
        unfold();
    }
    return list;
}

/** @param {Stack} stack */
function memberList({ size, members }) {
    const list = element("ol", { class: "calls members" });
    const summary = element("summary", { class: "hint" }, `List all ${count(size)}`);
    const draw = () => {
        const lines = members.map(({ who, since_ns, timed, awaited }) => {
            const since = since_ns !== null && (timed ? "" : "under ") + time(since_ns);
            const name = element("span", {}, who, ...awaited.map((line) => hint(line)));
            return element("li", {}, name, element("span", { class: "figure" }, since));
        });
        const rest = size - members.length;
        fill(list, [...lines, rest > 0 && element("li", { class: "hint" }, `and ${count(rest)} that came later`)]);
    };
    summary.addEventListener("click", draw, { once: true });
    return element("details", {}, summary, list);
}
