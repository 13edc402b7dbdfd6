// Building elements. Users' text only ever becomes a text node or an attribute's value; nothing here parses HTML.
import { clamp } from "./units.js";

/** @import { Address } from "./address.js" */

/** @typedef {Node | string | null | undefined | false} Child */

/** Spells out the characters that cannot be seen, or that would reorder the text around them.
 * @param {string} text */
export const visible = (text) =>
    text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
        const usual = { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character];
        return usual ?? `\\u{${character.charCodeAt(0).toString(16)}}`;
    });

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children */
export function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, visible(value));
    fill(made, children);
    return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
    parent.replaceChildren();
    for (const child of children) {
        if (child) parent.append(typeof child === "string" ? visible(child) : child);
    }
}

/** @param {Child} content @param {() => void} act @param {Record<string, string>} attributes */
export function button(content, act, attributes = {}) {
    const made = element("button", { type: "button", ...attributes }, content);
    made.addEventListener("click", act);
    return made;
}

/** @param {string} id @param {string} title @param {Child[]} controls @param {Child[]} content */
export const section = (id, title, controls, ...content) =>
    element("section", { id }, element("header", {}, element("h2", {}, title), ...controls), ...content);

/** @param {Child[]} content */
export const hint = (...content) => element("p", { class: "hint" }, ...content);

/** A sentence in which backquotes mark code. @param {string} text */
export const prose = (text) =>
    element("span", {}, ...text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", {}, part) : part)));

/** A name that loses its start if it does not fit, since paths differ at their ends. @param {string} name */
export const tail = (name) => element("span", { class: "tail" }, element("bdi", {}, name));

/** A line that tells what is under the pointer or the cursor, to a screen reader too. */
export const readout = () => element("p", { class: "readout", "aria-live": "polite" });

/** Buttons of which one is pressed: the one that the address names under `key`, or else the first.
 * @param {Address} address @param {string} key @param {string[]} names @param {(place: number) => void} show */
export function choice(address, key, names, show) {
    const buttons = names.map((name, place) => button(name, () => address.set({ [key]: place > 0 ? name : null })));
    address.watch([key], () => {
        const place = Math.max(0, names.indexOf(address.get(key) ?? ""));
        buttons.forEach((other, at) => other.setAttribute("aria-pressed", String(at === place)));
        show(place);
    });
    return names.length > 1 && element("div", { class: "choice", role: "group" }, ...buttons);
}

/** A command with a button that copies it. @param {HTMLElement} code @param {Child} remark */
export function copyable(code, remark) {
    const copy = button("Copy", async () => {
        getSelection()?.selectAllChildren(code);
        try {
            await navigator.clipboard.writeText(code.textContent ?? "");
            copy.textContent = "Copied";
        } catch {
            copy.textContent = "Press Ctrl-C";
        }
    });
    copy.addEventListener("blur", () => (copy.textContent = "Copy"));
    return element("div", { class: "command" }, code, copy, remark);
}

/** @param {HTMLElement} target @param {Record<string, () => void>} actions by the key's name */
export function onKeys(target, actions) {
    target.addEventListener("keydown", (event) => {
        if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
        event.preventDefault();
        actions[event.key]();
    });
}

/** Makes the buttons of a list one stop of the Tab key, with the arrow keys moving among them.
 * @param {HTMLElement} list */
export function rove(list) {
    const buttons = () => [...list.querySelectorAll("button")];
    /** @param {number} distance */
    const move = (distance) => () => {
        const all = buttons();
        all[clamp(all.findIndex((it) => it === document.activeElement) + distance, 0, all.length - 1)]?.focus();
    };
    onKeys(list, { ArrowUp: move(-1), ArrowDown: move(1), Home: move(-Infinity), End: move(Infinity) });
    list.addEventListener("focusin", ({ target }) => buttons().forEach((it) => (it.tabIndex = it === target ? 0 : -1)));
}

/** A bar of parts, which fills `share` of its room.
 * @param {{ size: number, colour: number, title: string, text?: string }[]} parts @param {number} share */
export function stackedBar(parts, share = 1) {
    const whole = parts.reduce((total, part) => total + part.size, 0);
    const bar = element("div", { class: "stacked", role: "img", "aria-label": parts.map((it) => it.title).join("; ") });
    for (const { size, colour, title, text } of parts.filter((part) => part.size > 0)) {
        const part = element("span", { class: `colour-${colour}`, title }, (share * size) / whole > 0.09 && text);
        part.style.width = `${(100 * share * size) / whole}%`;
        bar.append(part);
    }
    return bar;
}

/** @param {number} colour */
export const swatch = (colour) => element("span", { class: `swatch colour-${colour}` });
