// A canvas that scrolls through any number of rows under a fixed heading, and paints only those in sight.
import { element } from "./dom.js";
import { palette } from "./theme.js";
import { count } from "./units.js";

/** @import { Model } from "./model.js" */

export const ROW_HEIGHT = 20;
export const HEADING_HEIGHT = 24;
const MOST_ROWS_IN_SIGHT = 24;

export class Surface {
    canvas = element("canvas", {});
    pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    colours = palette();
    width = 0;
    height = 0;
    #extent = element("div", {}, this.canvas);
    #rows = 0;
    #paintRow;
    #paintHeading;

    /** @param {Model} model @param {string} description
     * @param {(row: number, y: number) => void} paintRow @param {() => void} paintHeading */
    constructor(model, description, paintRow, paintHeading) {
        this.#paintRow = paintRow;
        this.#paintHeading = paintHeading;
        const attributes = { class: "surface", tabindex: "0", role: "application", "aria-label": description };
        this.element = element("div", attributes, this.#extent);
        for (const name of ["scroll", "focus", "blur"]) this.element.addEventListener(name, () => this.paint());
        new ResizeObserver(() => this.paint()).observe(this.element);
        model.on("select", () => this.paint());
        model.on("theme", () => {
            this.colours = palette();
            this.paint();
        });
    }

    get focused() {
        return document.activeElement === this.element;
    }

    /** The width of the rows' names. */
    get gutter() {
        return Math.round(Math.min(190, this.width / 4));
    }

    /** @param {number} rows */
    setRows(rows) {
        this.#rows = rows;
        this.height = HEADING_HEIGHT + Math.min(rows, MOST_ROWS_IN_SIGHT) * ROW_HEIGHT;
        this.#extent.style.height = `${HEADING_HEIGHT + rows * ROW_HEIGHT}px`;
        this.element.style.height = this.canvas.style.height = `${this.height}px`;
        this.paint();
    }

    /** The row under the pointer, if there is one. @param {MouseEvent} event */
    rowAt({ offsetY }) {
        const row = Math.floor((offsetY - HEADING_HEIGHT + this.element.scrollTop) / ROW_HEIGHT);
        return offsetY >= HEADING_HEIGHT && row < this.#rows ? row : undefined;
    }

    /** Scrolls no further than it takes to show a row. @param {number} row */
    reveal(row) {
        const lowest = (row + 1) * ROW_HEIGHT + HEADING_HEIGHT - this.height;
        this.element.scrollTop = Math.min(row * ROW_HEIGHT, Math.max(this.element.scrollTop, lowest));
        this.paint();
    }

    paint() {
        const { canvas, pen, height } = this;
        this.width = this.element.clientWidth;
        if (this.width === 0) return;
        canvas.width = Math.round(this.width * devicePixelRatio);
        canvas.height = Math.round(height * devicePixelRatio);
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "12px system-ui, sans-serif";
        pen.textBaseline = "middle";
        const scrolled = Math.max(0, Math.round(this.element.scrollTop));
        const end = Math.min(this.#rows, Math.ceil((scrolled + height - HEADING_HEIGHT) / ROW_HEIGHT));
        for (let row = Math.floor(scrolled / ROW_HEIGHT); row < end; row++) {
            this.#paintRow(row, HEADING_HEIGHT + row * ROW_HEIGHT - scrolled);
        }
        pen.clearRect(0, 0, this.width, HEADING_HEIGHT);
        this.#paintHeading();
        // Not every system shows a scroll bar.
        if (this.#rows > MOST_ROWS_IN_SIGHT) {
            const place = `↕ ${Math.floor(scrolled / ROW_HEIGHT) + 1}–${end} of ${count(this.#rows)}`;
            this.write(place, 0, 2, this.gutter - 8, { colour: this.colours.faint });
        }
    }

    /** @param {string} colour @param {number} x @param {number} y @param {number} width @param {number} opacity */
    box(colour, x, y, width, opacity = 1) {
        Object.assign(this.pen, { fillStyle: colour, globalAlpha: opacity });
        this.pen.fillRect(x, y, width, ROW_HEIGHT - 1);
        this.pen.globalAlpha = 1;
    }

    /** @param {number} x @param {number} y @param {number} width */
    outline(x, y, width) {
        Object.assign(this.pen, { strokeStyle: this.colours.text, lineWidth: 2 });
        this.pen.strokeRect(x, y + 1, width, ROW_HEIGHT - 3);
    }

    /** Text in a row, without its middle if it is wider than `room`.
     * @param {string} text @param {number} x @param {number} y @param {number} room
     * @param {{ colour?: string, align?: CanvasTextAlign }} style */
    write(text, x, y, room, { colour = this.colours.text, align = "left" } = {}) {
        const characters = [...text];
        let kept = characters.length;
        for (let width; (width = this.pen.measureText(text).width) > room;) {
            kept = Math.min(kept - 1, Math.floor((kept * room) / width));
            if (kept < 6) return;
            const head = Math.floor(kept / 4);
            text = `${characters.slice(0, head).join("")}…${characters.slice(head - kept).join("")}`;
        }
        Object.assign(this.pen, { fillStyle: colour, textAlign: align });
        this.pen.fillText(text, x, y + ROW_HEIGHT / 2);
    }
}
