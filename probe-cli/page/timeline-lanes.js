// The timeline's rows: finding a block in one, telling whether it matches the search, and describing it.
import { visible } from "./dom.js";
import { count, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Blocks, Timeline } from "./types.js" */

/**
 * A row, with its blocks' times, and while there is a search the places of those that match it.
 * @typedef {Blocks & { track: string, gaps: number[][], depth: number, begins: number[], found?: Set<number> }} Lane
 */

/** The bits of `cut` in `src/html/timeline/blocks.rs`. */
export const CUTS = { startLost: 1, endLost: 2, stillOpen: 4, clipped: 8 };
const CUT_WORDS = {
    [CUTS.startLost]: "its start is not in the trace",
    [CUTS.endLost]: "its end is not in the trace",
    [CUTS.stillOpen]: "still open",
    [CUTS.clipped]: "it reaches beyond this page's stretch",
};

/** @param {Timeline} timeline @returns {Lane[]} */
export function lanesOf({ tracks }) {
    return tracks.flatMap(({ name, rows, gaps }) =>
        rows.map((blocks, depth) => {
            let begin = 0;
            const begins = blocks.advances.map((step) => (begin += step));
            return { ...blocks, track: visible(name), gaps, depth, begins };
        }),
    );
}

/** The last block that begins no later than this time, or else the first. @param {Lane} lane @param {number} nanos */
export function blockAt({ begins }, nanos) {
    let [low, high] = [0, begins.length - 1];
    while (low < high) {
        const middle = Math.ceil((low + high) / 2);
        if (begins[middle] <= nanos) low = middle;
        else high = middle - 1;
    }
    return low;
}

/** The first block from this one on, in a direction, that the search has not dimmed.
 * @param {Lane} lane @param {number} block @param {1 | -1} direction */
export function undimmed({ begins, found }, block, direction) {
    for (; block >= 0 && block < begins.length; block += direction) {
        if (!found || found.has(block)) return block;
    }
    return undefined;
}

/** The undimmed block nearest to a time, if there is one within the slack.
 * @param {Lane} lane @param {number} nanos @param {number} slack */
export function nearestBlock(lane, nanos, slack) {
    const { begins, lengths } = lane;
    const distance = (/** @type {number} */ at) => Math.max(0, begins[at] - nanos, nanos - begins[at] - lengths[at]);
    const here = blockAt(lane, nanos);
    const near = [undimmed(lane, here, -1), undimmed(lane, here + 1, 1)].filter((at) => at !== undefined);
    return near.filter((at) => distance(at) <= slack).sort((a, b) => distance(a) - distance(b))[0];
}

/** Finds the blocks whose names, outcomes and fields have the search's words, and returns their number.
 * @param {Model} model @param {Timeline} timeline @param {Lane[]} lanes */
export function searchLanes(model, { outcomes, texts }, lanes) {
    /** @param {number} probe @param {string} text */
    const matches = (probe, text) => model.matches(model.regions[probe], `${model.labels[probe]} ${text}`);
    const foundOutcomes = outcomes.map(([probe, outcome]) => matches(probe, `(${outcome})`));
    /** @param {Lane} lane @param {number} at */
    const isFound = (lane, at) => {
        const text = texts[lane.details[at] ?? -1];
        if (model.found(lane.probes[at]) || lane.outcomes[at]?.some((outcome) => foundOutcomes[outcome])) return true;
        return text !== undefined && matches(lane.probes[at], text);
    };
    for (const lane of lanes) {
        lane.found = model.searching ? new Set([...lane.begins.keys()].filter((at) => isFound(lane, at))) : undefined;
    }
    return lanes.reduce((total, { found }) => total + (found?.size ?? 0), 0);
}

/** @param {Model} model @param {Timeline} timeline @param {Lane} lane @param {number} at */
export function describeBlock(model, timeline, lane, at) {
    const { track, begins, lengths, probes, counts, fills, details } = lane;
    const [label, cuts] = [model.labels[probes[at]], lane.cuts[at] ?? 0];
    const outcomes = (lane.outcomes[at] ?? []).map((outcome) => timeline.outcomes[outcome]);
    const length = cuts ? `at least ${time(lengths[at])}` : lengths[at] > 0 ? time(lengths[at]) : "an instant";
    const when = `on ${track}: ${length} at ${time(begins[at])}`;
    if (counts[at] > 1) {
        const among = outcomes.map(([probe, outcome]) => `${model.labels[probe]} (${outcome})`).join(", ");
        const what = `${count(counts[at])} merged (${fills[at]}% full, longest ${label})`;
        return visible(`${what} ${when}${among && `; with ${among}`}`);
    }
    const remarks = Object.entries(CUT_WORDS).flatMap(([bit, words]) => (cuts & Number(bit) ? words : []));
    if (at in details) {
        const without = [...outcomes.map(([, outcome]) => `(${outcome})`), "the page has no room for its fields"];
        remarks.push(timeline.texts[details[at] ?? -1] ?? without.join(" "));
    }
    return visible([`${label} ${when}`, ...remarks].join("; "));
}
