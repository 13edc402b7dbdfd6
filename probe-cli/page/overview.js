// The top of the page: which run this is, what to beware of, and what to try next.
import { element, hint, prose } from "./dom.js";
import { count } from "./units.js";

/** @import { Model } from "./model.js" */

const MOST_VALUES = 3;

/** @param {Model} model */
export function overview(model) {
    const { report, views } = model;
    /** @type {Map<string, Set<string>>} */
    const metadata = new Map();
    for (const [key, value] of report.processes.flatMap((process) => Object.entries(process.metadata))) {
        metadata.set(key, (metadata.get(key) ?? new Set()).add(value));
    }
    const started = report.processes.map((process) => process.started).sort()[0];
    const facts = [
        fact("command", new Set(report.processes.map((process) => process.command.join(" ")))),
        fact("host", new Set(report.processes.map((process) => process.host))),
        fact("started", new Set([`${started.slice(0, 19).replace("T", " ")} UTC`])),
        ...[...metadata].map(([key, values]) => fact(key, values)),
    ];
    const notes = views.notes.map((note) => element("p", {}, element("b", {}, "Note: "), prose(note)));
    // The advice on a hang repeats the finding above it, and leads to the stacks, which are below it.
    const news = report.advice.filter(({ command }) => !(views.hang.length > 0 && command.startsWith("probe stacks")));
    const advice = news.map(({ finding, command }) => {
        const words = element("p", {}, element("b", {}, "Advice: "), prose(finding));
        return element("div", { class: "advice" }, words, model.command(command).element);
    });
    return element(
        "div",
        { id: "overview" },
        element("h1", {}, views.headline),
        ...views.hang.map((finding) => element("p", { class: "note" }, element("b", {}, prose(finding)))),
        views.efficiency &&
            element(
                "p",
                { id: "efficiencies" },
                views.hang.length > 0 ? views.efficiency : element("b", {}, views.efficiency),
            ),
        views.warning && element("p", { class: "note" }, views.warning),
        element("dl", { class: "facts" }, ...facts),
        report.regions.length === 0 && views.basis && hint(prose(views.basis)),
        notes.length > 0 && element("div", { class: "note" }, ...notes),
        ...advice,
    );
}

/** @param {string} name @param {Set<string>} values those of all processes */
function fact(name, values) {
    const more = values.size > MOST_VALUES ? ` and ${count(values.size - MOST_VALUES)} more` : "";
    const text = [...values].slice(0, MOST_VALUES).join(", ") + more;
    return element("div", {}, element("dt", {}, name), element("dd", { title: text }, text));
}
