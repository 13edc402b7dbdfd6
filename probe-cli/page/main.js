// Puts the page together from the sections that this run has.
import { countersSection } from "./counters.js";
import { detailsPanel } from "./details.js";
import { element, onKeys } from "./dom.js";
import { eventsSection } from "./events.js";
import { flameSection } from "./flame.js";
import { heatSection } from "./heat.js";
import { Model } from "./model.js";
import { efficiencySection, messagesSection } from "./mpi.js";
import { latencySection } from "./latency.js";
import { overview } from "./overview.js";
import { periodsSection } from "./periods.js";
import { phasesSection } from "./phases.js";
import { regionsSection } from "./regions.js";
import { stacksSection } from "./stacks.js";
import { themeSwitch } from "./theme.js";
import { timelineSection } from "./timeline.js";

const LATER_SECTIONS = {
    Efficiency: efficiencySection,
    Messages: messagesSection,
    "Flame graph": flameSection,
    "Over time": periodsSection,
    "Heat map": heatSection,
    Timeline: timelineSection,
    Events: eventsSection,
    Phases: phasesSection,
    Counters: countersSection,
};

/** @param {Model} model */
function searchBox(model) {
    const box = element("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search" });
    box.addEventListener("input", () => model.search(box.value));
    model.on("search", () => box.value === model.query || (box.value = model.query));
    onKeys(box, { Escape: () => model.search("") });
    document.addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === box) return;
        event.preventDefault();
        box.focus();
        box.select();
    });
    return box;
}

/** @param {Model} model @param {HTMLElement} section @param {string} name */
function sectionLink({ address }, section, name) {
    for (const use of ["pointerdown", "keydown", "wheel"]) {
        section.addEventListener(use, () => (address.section = section.id), { capture: true, passive: true });
    }
    const link = element("a", { href: `#${section.id}` }, name);
    // Following the link itself would drop the rest of the address.
    link.addEventListener("click", (event) => {
        event.preventDefault();
        address.go(section.id);
        section.tabIndex = -1;
        section.focus({ preventScroll: true });
    });
    return link;
}

/** @param {Model} model */
function drawPage(model) {
    // Before the sections, whose canvases read the theme's colours.
    const theme = themeSwitch(model);
    const [latency, regions] = [{ Latency: latencySection }, { Regions: regionsSection }];
    const tables = model.views.latency_leads ? { ...latency, ...regions } : { ...regions, ...latency };
    const sections = Object.entries({ Stacks: stacksSection, ...tables, ...LATER_SECTIONS }).flatMap(([name, draw]) => {
        const drawn = draw(model);
        return drawn ? [{ drawn, link: sectionLink(model, drawn, name) }] : [];
    });
    const links = element("nav", {}, ...sections.map(({ link }) => link));
    const bar = element("header", { id: "bar" }, element("b", {}, "probe"), links, searchBox(model), theme);
    const main = element("main", {}, overview(model), ...sections.map(({ drawn }) => drawn));
    document.getElementById("waiting")?.replaceWith(bar, element("div", { id: "columns" }, main, detailsPanel(model)));
    if (model.query) model.announce("search");
    // The browser has looked for the section before it was drawn.
    model.address.reveal();
}

drawPage(await Model.load());
