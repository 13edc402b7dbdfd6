// Numbers for people, as the text report spells them.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const count = (number) => GROUPED.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Three digits, in the first of the units, each a thousand of the one before, that they fit.
 * @param {number} amount @param {string[]} units */
function scaled(amount, units) {
    let unit = 0;
    for (; amount >= 999.5 && unit < units.length - 1; unit++) amount /= 1000;
    return `${unit === 0 || amount >= 999.5 ? count(amount) : amount.toPrecision(3)} ${units[unit]}`;
}

/** @param {number} nanos */
export const time = (nanos) => scaled(nanos, ["ns", "µs", "ms", "s"]);

/** @param {number} size */
export const bytes = (size) => scaled(size, ["B", "kB", "MB", "GB", "TB"]);

/** @param {number} number */
export const amount = (number) =>
    Number.isInteger(number) || Math.abs(number) >= 100 ? count(number) : number.toPrecision(3);

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
    if (whole === 0) return "";
    return part > 0 && part / whole < 0.0005 ? "<0.1%" : `${((100 * part) / whole).toFixed(1)}%`;
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {number} number @param {number} least @param {number} most */
export const clamp = (number, least, most) => Math.max(least, Math.min(most, number));
