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
    onKeys(box, { Escape: () => model.search((box.value = "")) });
    document.addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === box) return;
        event.preventDefault();
        box.focus();
        box.select();
    });
    return box;
}

/** @param {Model} model */
function drawPage(model) {
    // Before the sections, whose canvases read the theme's colours.
    const theme = themeSwitch(model);
    const [latency, regions] = [{ Latency: latencySection }, { Regions: regionsSection }];
    const tables = model.views.latency_leads ? { ...latency, ...regions } : { ...regions, ...latency };
    const sections = Object.entries({ Stacks: stacksSection, ...tables, ...LATER_SECTIONS }).flatMap(([name, draw]) => {
        const drawn = draw(model);
        return drawn ? [{ drawn, link: element("a", { href: `#${drawn.id}` }, name) }] : [];
    });
    const links = element("nav", {}, ...sections.map(({ link }) => link));
    const bar = element("header", { id: "bar" }, element("b", {}, "probe"), links, searchBox(model), theme);
    const main = element("main", {}, overview(model), ...sections.map(({ drawn }) => drawn));
    document.getElementById("waiting")?.replaceWith(bar, element("div", { id: "columns" }, main, detailsPanel(model)));
}

drawPage(await Model.load());
