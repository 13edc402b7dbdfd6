// Painting the timeline's rows and its axis.
import { COLOURS } from "./model.js";
import { HEADING_HEIGHT } from "./surface.js";
import { count } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Surface } from "./surface.js" */
/** @import { Blocks } from "./types.js" */

/**
 * @typedef {Blocks & { track: string, depth: number, begins: number[] }} Lane a row, with its blocks' times
 * @typedef {{ from: number, to: number }} Span nanoseconds from the start of the run
 */

const PIXELS_PER_TICK = 110;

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

/** @param {Surface} surface @param {Span} view @param {number} nanos */
function pixelOf({ gutter, width }, { from, to }, nanos) {
    return gutter + Math.min(1, Math.max(0, (nanos - from) / (to - from))) * (width - gutter - 1);
}

/** @param {Surface} surface @param {Model} model @param {Span} view @param {Lane} lane @param {number} y
 * @param {number | undefined} cursor the block to outline */
export function paintLane(surface, model, view, lane, y, cursor) {
    const { begins, lengths, probes, counts, fills } = lane;
    const { colours } = surface;
    if (lane.depth === 0) {
        surface.pen.fillStyle = colours.line;
        surface.pen.fillRect(0, y - 1, surface.width, 1);
        surface.write(lane.track, 0, y, surface.gutter - 8);
    }
    const edges = (/** @type {number} */ at) =>
        [begins[at], begins[at] + lengths[at]].map((nanos) => Math.round(pixelOf(surface, view, nanos)));
    // Of the blocks that fall within one pixel, only the first is painted, unless a later one matches the search.
    let taken = -1;
    for (let at = blockAt(lane, view.from); at < begins.length && begins[at] <= view.to; at++) {
        const [left, right] = edges(at);
        const width = Math.max(1, right - left);
        const found = model.found(probes[at]);
        if (begins[at] + lengths[at] < view.from || (left + width <= taken && !(found && model.searching))) continue;
        taken = left + width;
        const opacity = found ? 0.4 + 0.006 * fills[at] : 0.15;
        surface.box(colours.probes[probes[at] % COLOURS], left, y, width > 3 ? width - 1 : width, opacity);
        if (width > 36) {
            const label = counts[at] > 1 ? `${count(counts[at])} merged` : model.labels[probes[at]];
            surface.write(label, left + 4, y, width - 8, { colour: found ? colours.text : colours.faint });
        }
    }
    if (cursor !== undefined && cursor < begins.length) {
        const [left, right] = edges(cursor);
        surface.outline(left, y, right - left);
    }
}

/** @param {Surface} surface @param {Span} view */
export function paintAxis(surface, view) {
    const rough = Math.max(1, ((view.to - view.from) * PIXELS_PER_TICK) / (surface.width - surface.gutter));
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
    const unit = Math.min(3, Math.floor(Math.log10(view.to) / 3));
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
    const first = Math.ceil(view.from / step);
    for (let tick = 0; tick <= (view.to - first * step) / step; tick++) {
        const nanos = (first + tick) * step;
        const x = Math.round(pixelOf(surface, view, nanos));
        const label = `${(nanos / 1000 ** unit).toFixed(decimals)} ${["ns", "µs", "ms", "s"][unit]}`;
        surface.pen.fillStyle = surface.colours.faint;
        surface.pen.fillRect(x, 5, 1, HEADING_HEIGHT - 6);
        if (x + 4 + surface.pen.measureText(label).width < surface.width) {
            surface.write(label, x + 4, 2, Infinity, { colour: surface.colours.faint });
        }
    }
}
