// Regions by rank or thread. Each row is shaded against its own longest time, so that imbalance shows at any size.
import { choice, element, fill, hint, onKeys, readout, section, visible } from "./dom.js";
import { markedTime } from "./regions.js";
import { Surface } from "./surface.js";
import { clamp, count, counted, percent, sum, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Grid } from "./types.js" */

const LONGEST_COLUMN_WIDTH = 70;

/** @param {Grid} grid @param {number} column */
export function columnName({ by, columns }, column) {
    const { first, last } = columns[column];
    const names = visible(first === last ? first : `${first} to ${last}`);
    return by === "rank" ? `rank${first === last ? "" : "s"} ${names}` : names;
}

/** @param {Model} model */
export function heatSection(model) {
    const { grids } = model.views;
    if (grids.length === 0 || model.regions.length === 0) return null;
    const map = new HeatMap(model);
    const controls = [
        hint("0", element("span", { class: "ramp" }), "the row's longest"),
        choice(model.address, "heat", ["Self", "Total"], (place) =>
            map.show(map.grid, place === 0 ? "self_ns" : "total_ns"),
        ),
        choice(
            model.address,
            "heat-by",
            grids.map(({ by }) => `By ${by}`),
            (place) => map.show(grids[place], map.metric),
        ),
    ];
    const title = `Heat map by ${grids.map(({ by }) => by).join(" or ")}`;
    return section("heat", title, controls, map.surface.element, map.line, map.limits);
}

class HeatMap {
    line = readout();
    limits = hint();
    /** @type {"self_ns" | "total_ns"} */
    metric = "self_ns";
    /** The regions that match the search. @type {number[]} */
    #probes = [];
    #cursor = { row: 0, column: 0 };

    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.grid = model.views.grids[0];
        const description = "Heat map. The arrow keys move among the cells, and Enter selects a region.";
        this.surface = new Surface(
            model,
            description,
            (row, y) => this.#paintRow(row, y),
            () => this.#paintHeading(),
        );
        const select = () => model.select(this.#probes[this.#cursor.row]);
        const step = (/** @type {number} */ down, /** @type {number} */ right) => () => {
            this.#point(this.#cursor.row + down, this.#cursor.column + right);
            this.surface.reveal(this.#cursor.row);
        };
        onKeys(this.surface.element, {
            ArrowUp: step(-1, 0),
            ArrowDown: step(1, 0),
            ArrowLeft: step(0, -1),
            ArrowRight: step(0, 1),
            PageUp: step(-20, 0),
            PageDown: step(20, 0),
            Home: step(0, -Infinity),
            End: step(0, Infinity),
            Enter: select,
        });
        const follow = (/** @type {MouseEvent} */ event) => {
            const row = this.surface.rowAt(event);
            if (row === undefined) return false;
            this.#point(row, Math.floor((event.offsetX - this.surface.gutter) / this.#cellWidth));
            if (this.surface.focused) this.surface.paint();
            return true;
        };
        this.surface.canvas.addEventListener("pointermove", follow);
        this.surface.canvas.addEventListener("click", (event) => follow(event) && select());
        model.on("search", () => this.show(this.grid, this.metric));
    }

    /** @param {Grid} grid @param {"self_ns" | "total_ns"} metric */
    show(grid, metric) {
        this.grid = grid;
        this.metric = metric;
        const rows = grid[metric];
        this.#probes = [...rows.keys()].filter((probe) => this.model.found(probe));
        const weights = rows.map(({ longest, steps, cells }) => (sum(cells) * longest) / (steps || 1));
        this.#probes.sort((a, b) => weights[b] - weights[a]);
        this.line.textContent = "Nothing matches the search.";
        if (this.#probes.length > 0) this.#point(0, rows[this.#probes[0]].cells.indexOf(rows[this.#probes[0]].steps));
        fill(this.limits, [
            grid.per_column > 1 && `A column has the longest time of ${counted(grid.per_column, grid.by)}. `,
            rows.length < this.model.regions.length && `Only the ${count(rows.length)} largest regions are here.`,
        ]);
        this.surface.setRows(this.#probes.length);
    }

    get #cellWidth() {
        return (this.surface.width - this.surface.gutter - LONGEST_COLUMN_WIDTH) / this.grid.columns.length;
    }

    /** @param {number} column */
    #edge(column) {
        return Math.round(this.surface.gutter + column * this.#cellWidth);
    }

    /** @param {number} probe */
    #isEstimate(probe) {
        return this.model.regions[probe]?.[this.metric === "self_ns" ? "self_estimated" : "estimated"];
    }

    /** @param {number} probe @param {number} column */
    #cellTime(probe, column) {
        const { longest, steps, cells } = this.grid[this.metric][probe];
        const isRounded = steps < longest && cells[column] > 0 && cells[column] < steps;
        const mark = this.#isEstimate(probe) ? "~" : !isRounded ? "" : cells[column] === 1 ? "≲" : "≈";
        return mark + time(steps > 0 ? (cells[column] * longest) / steps : 0);
    }

    /** Moves the cursor. @param {number} row @param {number} column */
    #point(row, column) {
        if (this.#probes.length === 0) return;
        row = clamp(row, 0, this.#probes.length - 1);
        column = clamp(column, 0, this.grid.columns.length - 1);
        this.#cursor = { row, column };
        const probe = this.#probes[row];
        const { steps, cells } = this.grid[this.metric][probe];
        const figure = `${this.#cellTime(probe, column)} ${this.metric === "self_ns" ? "self" : "total"}`;
        const share = steps > 0 ? `, ${percent(cells[column], steps)} of the longest` : "";
        this.line.textContent = `${this.model.labels[probe]} on ${columnName(this.grid, column)}: ${figure}${share}`;
    }

    /** @param {number} row @param {number} y */
    #paintRow(row, y) {
        const { surface, model } = this;
        const { accent, faint, heat, text } = surface.colours;
        const probe = this.#probes[row];
        const { longest, steps, cells } = this.grid[this.metric][probe];
        const width = this.#cellWidth;
        surface.write(model.labels[probe], 0, y, surface.gutter - 8, {
            colour: probe === model.selected ? accent : text,
        });
        cells.forEach((cell, column) => {
            const [x, next] = [this.#edge(column), this.#edge(column + 1)];
            if (cell === 0) return;
            surface.box(heat, x, y, next - x - (width > 12 ? 1 : 0), 0.06 + (0.94 * cell) / steps);
            if (width > 60) surface.write(this.#cellTime(probe, column), (x + next) / 2, y, width, { align: "center" });
        });
        const most = markedTime(longest, this.#isEstimate(probe));
        surface.write(most, surface.width - 4, y, LONGEST_COLUMN_WIDTH, { colour: faint, align: "right" });
        if (surface.focused && row === this.#cursor.row) surface.outline(this.#edge(this.#cursor.column), y, width);
    }

    #paintHeading() {
        const { surface, grid } = this;
        const colour = surface.colours.faint;
        const width = this.#cellWidth;
        const every = 2 ** Math.max(0, Math.ceil(Math.log2((grid.by === "rank" ? 36 : 80) / width)));
        const align = every === 1 ? "center" : "left";
        for (let column = 0; column < grid.columns.length; column += every) {
            const room = width * Math.min(every, grid.columns.length - column) - 4;
            const x = this.#edge(column + (every === 1 ? 0.5 : 0));
            surface.write(visible(grid.columns[column].first), x, 2, room, { colour, align });
        }
        surface.write("longest", surface.width - 4, 2, LONGEST_COLUMN_WIDTH, { colour, align: "right" });
    }
}
