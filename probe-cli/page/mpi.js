// An MPI job: the efficiencies inside each region, and who sent how much to whom.
import { choice, element, hint, onKeys, readout, section } from "./dom.js";
import { regionTime } from "./regions.js";
import { Surface } from "./surface.js";
import { Table, figures } from "./table.js";
import { bytes, clamp, count, counted, percent, time } from "./units.js";

/** @import { Model } from "./model.js" */
/** @import { Column } from "./table.js" */
/** @import { Matrix, Region } from "./types.js" */

const SENDERS_WIDTH = 110;
const WIDEST_CELL = 90;

/** @param {Model} model */
export function efficiencySection(model) {
    const rows = model.regions.filter((row) => row.mpi);
    if (rows.every((row) => row.name === "(unmarked code)")) return null;
    const share = (/** @type {number} */ part) => percent(part, 1);
    /** @type {Column<Region>[]} */
    const columns = [
        { title: "Region", kind: "name", key: (row) => model.labels[row.probe], cell: (row) => model.link(row.probe) },
        figures("Elapsed", (row) => row.mpi?.elapsed_ns, regionTime, "On the rank that spent longest in it"),
        figures("MPI a rank", (row) => row.mpi?.in_mpi_ns, time),
        figures("Parallel", (row) => row.mpi?.parallel_efficiency, share, "The mean time outside MPI, of the elapsed"),
        figures("Load balance", (row) => row.mpi?.load_balance, share, "That mean, of the most of any rank"),
        figures("Communication", (row) => row.mpi?.communication_efficiency, share, "That most, of the elapsed"),
    ];
    const table = new Table(model.address, "efficiency", columns, rows, "MPI a rank");
    table.mark(model.regions[model.selected]);
    model.on("select", () => table.mark(model.regions[model.selected]));
    model.on("search", () => table.filter((row) => model.found(row.probe)));
    return section("efficiency", "Efficiency", [hint("Inside the regions that hold MPI calls.")], table.element);
}

/** @param {Model} model */
export function messagesSection(model) {
    if (!model.views.matrix) return null;
    const view = new MatrixView(model, model.views.matrix);
    const controls = [
        hint("0", element("span", { class: "ramp" }), "the most"),
        choice(model.address, "messages", ["Bytes", "Messages"], (place) =>
            view.show(place === 0 ? "bytes" : "messages"),
        ),
    ];
    const limits = hint("Point-to-point sends, with a row for each sender and a column for each receiver.");
    return section("messages", "Messages", controls, view.surface.element, view.line, limits);
}

class MatrixView {
    line = readout();
    /** @type {"bytes" | "messages"} */
    #figure = "bytes";
    #most = 0;
    #cursor = { from: 0, to: 0 };

    /** @param {Model} model @param {Matrix} matrix */
    constructor(model, matrix) {
        this.matrix = matrix;
        this.surface = new Surface(
            model,
            "Messages between ranks. The arrow keys move among the cells.",
            (from, y) => this.#paintRow(from, y),
            () => this.#paintHeading(),
        );
        const step = (/** @type {number} */ down, /** @type {number} */ right) => () => {
            this.#point(this.#cursor.from + down, this.#cursor.to + right);
            this.surface.reveal(this.#cursor.from);
        };
        const keys = { ArrowUp: step(-1, 0), ArrowDown: step(1, 0), ArrowLeft: step(0, -1), ArrowRight: step(0, 1) };
        onKeys(this.surface.element, keys);
        this.surface.canvas.addEventListener("pointermove", (event) => {
            const from = this.surface.rowAt(event);
            if (from !== undefined) this.#point(from, Math.floor((event.offsetX - SENDERS_WIDTH) / this.#cellWidth));
            if (this.surface.focused) this.surface.paint();
        });
    }

    /** @param {"bytes" | "messages"} figure */
    show(figure) {
        const rows = this.matrix[figure];
        this.#figure = figure;
        this.#most = Math.max(...rows.flat());
        const from = rows.findIndex((row) => row.includes(this.#most));
        this.#point(from, rows[from].indexOf(this.#most));
        this.surface.setRows(rows.length);
    }

    get #cellWidth() {
        return Math.min(WIDEST_CELL, (this.surface.width - SENDERS_WIDTH) / this.matrix.bytes.length);
    }

    /** @param {number} group */
    #name(group) {
        const { per_group, ranks } = this.matrix;
        const [first, last] = [group * per_group, Math.min(ranks, (group + 1) * per_group) - 1];
        return first === last ? `rank ${first}` : `ranks ${first}-${last}`;
    }

    /** Moves the cursor. @param {number} from @param {number} to */
    #point(from, to) {
        [from, to] = [from, to].map((group) => clamp(group, 0, this.matrix.bytes.length - 1));
        this.#cursor = { from, to };
        const sent = `${counted(this.matrix.messages[from][to], "message")}, ${bytes(this.matrix.bytes[from][to])}`;
        this.line.textContent = `From ${this.#name(from)} to ${this.#name(to)}: ${sent}`;
    }

    /** @param {number} from @param {number} y */
    #paintRow(from, y) {
        const { surface } = this;
        const width = this.#cellWidth;
        const edge = (/** @type {number} */ to) => Math.round(SENDERS_WIDTH + to * width);
        surface.write(this.#name(from), 0, y, SENDERS_WIDTH - 8);
        this.matrix[this.#figure][from].forEach((cell, to) => {
            if (this.matrix.messages[from][to] === 0) return;
            const opacity = 0.08 + (0.92 * cell) / (this.#most || 1);
            surface.box(surface.colours.heat, edge(to), y, edge(to + 1) - edge(to) - 1, opacity);
            const text = this.#figure === "bytes" ? bytes(cell) : count(cell);
            if (width > 60) surface.write(text, edge(to + 0.5), y, width, { align: "center" });
        });
        if (surface.focused && from === this.#cursor.from) surface.outline(edge(this.#cursor.to), y, width);
    }

    #paintHeading() {
        const every = 2 ** Math.max(0, Math.ceil(Math.log2(40 / this.#cellWidth)));
        const style = { colour: this.surface.colours.faint, align: /** @type {const} */ ("center") };
        for (let to = 0; to < this.matrix.bytes.length; to += every) {
            const x = SENDERS_WIDTH + (to + 0.5) * this.#cellWidth;
            this.surface.write(`${to * this.matrix.per_group}`, x, 2, every * this.#cellWidth, style);
        }
    }
}
