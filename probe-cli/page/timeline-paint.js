// Painting the timeline's rows and its axis.
import { COLOURS } from "./model.js";
import { HEADING_HEIGHT, ROW_HEIGHT } from "./surface.js";
import { CUTS, blockAt } from "./timeline-lanes.js";
import { count } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Surface } from "./surface.js" */
/** @import { Lane } from "./timeline-lanes.js" */

/** @typedef {{ from: number, to: number }} Span nanoseconds from the start of the run */

const PIXELS_PER_TICK = 110;
const HATCH_PIXELS = 8;

/** @param {Surface} surface @param {Span} view @param {number} nanos */
function pixelOf({ gutter, width }, { from, to }, nanos) {
    return gutter + Math.min(1, Math.max(0, (nanos - from) / (to - from))) * (width - gutter - 1);
}

/** @param {Surface} surface @param {Model} model @param {Span} view @param {Lane} lane @param {number} y
 * @param {number[]} outlined some of its blocks */
export function paintLane(surface, model, view, lane, y, outlined) {
    const { begins, lengths, probes, counts, fills } = lane;
    const { colours } = surface;
    if (lane.depth === 0) {
        surface.pen.fillStyle = colours.line;
        surface.pen.fillRect(0, y - 1, surface.width, 1);
        surface.write(lane.track, 0, y, surface.gutter - 8);
    }
    lane.gaps.forEach((gap) => paintGap(surface, view, gap, y, lane.depth === 0));
    const edges = (/** @type {number} */ at) =>
        [begins[at], begins[at] + lengths[at]].map((nanos) => Math.round(pixelOf(surface, view, nanos)));
    // Of the blocks that fall within one pixel, only the first is painted, unless a later one matches the search.
    let taken = -1;
    for (let at = blockAt(lane, view.from); at < begins.length && begins[at] <= view.to; at++) {
        const [left, right] = edges(at);
        const found = lane.found?.has(at) ?? true;
        const width = Math.max(found && model.searching ? 3 : 1, right - left);
        if (begins[at] + lengths[at] < view.from || (left + width <= taken && !(found && model.searching))) continue;
        taken = left + width;
        const opacity = !found ? 0.15 : model.searching ? 1 : 0.4 + 0.006 * fills[at];
        surface.box(colours.probes[probes[at] % COLOURS], left, y, width > 3 ? width - 1 : width, opacity);
        if (width > 36) {
            const name = counts[at] > 1 ? `${count(counts[at])} merged` : model.labels[probes[at]];
            const cuts = lane.cuts[at] ?? 0;
            const label = `${cuts & CUTS.startLost ? "… " : ""}${name}${cuts & (CUTS.endLost | CUTS.stillOpen) ? " …" : ""}`;
            surface.write(label, left + 4, y, width - 8, { colour: found ? colours.text : colours.faint });
        }
    }
    for (const at of outlined.filter((at) => begins[at] <= view.to && begins[at] + lengths[at] >= view.from)) {
        const [left, right] = edges(at);
        surface.outline(left, y, right - left);
    }
}

/** Hatches a time whose records were lost, which would otherwise look idle.
 * @param {Surface} surface @param {Span} view @param {number[]} gap @param {number} y @param {boolean} isLabelled */
function paintGap(surface, view, gap, y, isLabelled) {
    const { pen, colours } = surface;
    const [left, right] = gap.map((nanos) => pixelOf(surface, view, nanos));
    pen.save();
    pen.beginPath();
    pen.rect(left, y, right - left, ROW_HEIGHT - 1);
    pen.clip();
    pen.beginPath();
    for (let x = left - ROW_HEIGHT; x < right; x += HATCH_PIXELS) {
        pen.moveTo(x, y + ROW_HEIGHT);
        pen.lineTo(x + ROW_HEIGHT, y);
    }
    Object.assign(pen, { strokeStyle: colours.line, lineWidth: 1 });
    pen.stroke();
    pen.restore();
    if (isLabelled && right - left > 110) {
        surface.write("not in the trace", (left + right) / 2, y, Infinity, { colour: colours.faint, align: "center" });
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
