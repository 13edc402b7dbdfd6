// A table that sorts by any column, and draws a page of rows at a time.
import { button, element, fill, hint, rove } from "./dom.js";
import { count } from "./units.js";

/** @import { Address } from "./address.js" */
/** @import { Child } from "./dom.js" */

/**
 * Text sorts upwards first, and numbers downwards. A column in which no row has a key is left out.
 * @template Row
 * @typedef {{ title: string, key: (row: Row) => number | string | undefined, cell: (row: Row) => Child,
 *     kind?: "name" | "text", help?: string }} Column
 */

const ROWS_AT_A_TIME = 100;

/** @template Row
 * @param {string} title @param {(row: Row) => number | undefined} key @param {(figure: number, row: Row) => Child} spell
 * @param {string} [help] @returns {Column<Row>} */
export function figures(title, key, spell, help) {
    const cell = (/** @type {Row} */ row) => {
        const figure = key(row);
        return figure !== undefined && spell(figure, row);
    };
    return { title, key, cell, help };
}

/** @template Row */
export class Table {
    #body = element("tbody", {});
    #footer = hint();
    #first = 0;
    #rising = false;
    /** @type {Column<Row> | undefined} */
    #order;
    /** @type {Map<Row, HTMLElement>} */
    #drawn = new Map();
    /** @type {Row | undefined} */
    #marked;
    #all;
    #rows;
    #columns;
    #headings;

    /** @param {Address} address @param {string} name its section's
     * @param {Column<Row>[]} columns @param {Row[]} rows @param {string} [sortedBy] the title of a column */
    constructor(address, name, columns, rows, sortedBy) {
        const [byKey, risingKey] = [`${name}-by`, `${name}-rising`];
        const sortBy = (/** @type {Column<Row>} */ column) => {
            const rising = column === this.#order ? !this.#rising : column.kind !== undefined;
            address.set({ [byKey]: column.title, [risingKey]: rising ? "yes" : null });
        };
        this.#all = this.#rows = rows;
        this.#columns = columns.filter((column) => rows.some((row) => column.key(row) !== undefined));
        this.#headings = this.#columns.map((column) => {
            const sort = button(column.title, () => sortBy(column), { title: column.help ?? "" });
            return element("th", { scope: "col", class: column.kind ?? "figure" }, sort);
        });
        const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.#headings)), this.#body);
        this.element = element("div", { class: "table" }, table, this.#footer);
        rove(this.#body);
        address.watch([byKey, risingKey], () => {
            const titled = (/** @type {unknown} */ title) => columns.find((column) => column.title === title);
            this.#order = titled(address.get(byKey)) ?? titled(sortedBy);
            this.#rising = address.get(risingKey) !== null;
            this.#turnTo(0);
        });
    }

    /** @param {(row: Row) => boolean} wanted */
    filter(wanted) {
        this.#rows = this.#all.filter(wanted);
        this.#turnTo(0);
    }

    /** @param {Row} row */
    mark(row) {
        this.#marked = row;
        this.#drawn.forEach((line, its) => line.classList.toggle("selected", its === row));
    }

    /** @param {number} first */
    #turnTo(first) {
        this.#first = first;
        this.#draw();
        this.element.scrollTop = 0;
    }

    #sorted() {
        const order = this.#order;
        if (!order) return this.#rows;
        const { compare } = new Intl.Collator("en", { numeric: true });
        const keyed = this.#rows.map((row) => ({ row, key: order.key(row) ?? -Number.MAX_VALUE }));
        const sign = this.#rising ? 1 : -1;
        keyed.sort((a, b) => sign * (order.kind ? compare(`${a.key}`, `${b.key}`) : Number(a.key) - Number(b.key)));
        return keyed.map(({ row }) => row);
    }

    #draw() {
        const direction = this.#rising ? "ascending" : "descending";
        this.#headings.forEach((it, at) => (it.ariaSort = this.#columns[at] === this.#order ? direction : null));
        const shown = this.#sorted().slice(this.#first, this.#first + ROWS_AT_A_TIME);
        this.#drawn = new Map(shown.map((row) => [row, this.#line(row)]));
        fill(this.#body, [...this.#drawn.values()]);
        this.#body.querySelectorAll("button").forEach((link, at) => (link.tabIndex = at === 0 ? 0 : -1));
        fill(this.#footer, shown.length > 0 ? this.#pager() : ["Nothing matches the search."]);
    }

    #pager() {
        const [first, rows] = [this.#first, this.#rows.length];
        const end = Math.min(rows, first + ROWS_AT_A_TIME);
        const turn = (/** @type {number} */ to) => () => {
            this.#turnTo(to);
            this.#body.querySelector("button")?.focus();
        };
        return [
            rows > ROWS_AT_A_TIME && `${count(first + 1)}–${count(end)} of ${count(rows)}`,
            first > 0 && button("Previous", turn(first - ROWS_AT_A_TIME)),
            end < rows && button("Next", turn(end)),
        ];
    }

    /** @param {Row} row */
    #line(row) {
        const cells = this.#columns.map((column) =>
            element("td", { class: column.kind ?? "figure" }, column.cell(row)),
        );
        return element("tr", { class: row === this.#marked ? "selected" : "" }, ...cells);
    }
}
