// Light or dark: as the system has it, until the reader chooses.
import { button } from "./dom.js";
import { COLOURS } from "./model.js";

/** @import { Model } from "./model.js" */

/** @param {Model} model */
export function themeSwitch(model) {
    const { dataset } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const toggle = button("", () => apply(dataset.theme !== "dark"), { id: "theme" });
    /** @param {boolean} dark */
    function apply(dark) {
        dataset.theme = dark ? "dark" : "light";
        toggle.textContent = dark ? "Light" : "Dark";
        model.announce("theme");
    }
    system.addEventListener("change", () => apply(system.matches));
    apply(system.matches);
    return toggle;
}

/** The present theme's colours, for a canvas. */
export function palette() {
    const style = getComputedStyle(document.documentElement);
    const read = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    return {
        text: read("text"),
        faint: read("faint"),
        line: read("line"),
        panel: read("panel"),
        accent: read("accent"),
        heat: read("heat"),
        probes: Array.from({ length: COLOURS }, (_, colour) => read(`colour-${colour}`)),
    };
}
