// Times a page's answers, from the input to the next frame: `clicks.cjs PAGE`. It fails beyond 10 MB or one second.
const { statSync } = require("node:fs");
const { launch, open } = require("../../tests/tools/html/browser.cjs");

const MOST_BYTES = 10_000_000;
const MOST_MILLISECONDS = 1000;
const REPEATS = 5;

const click = (selector) => (page, repeat) =>
    page
        .locator(typeof selector === "string" ? selector : selector(repeat))
        .first()
        .click();
const ACTIONS = {
    "sort by name": click("#regions th button"),
    "sort by total": click("#regions th button:text-is('Total')"),
    "select a region": click((repeat) => `#regions tbody tr:nth-child(${repeat + 2}) button`),
    "turn to the next rows": click("#regions button:text-is('Next')"),
    "zoom the flame graph": click((repeat) => `.flame button >> nth=${repeat % 2 ? 0 : 2}`),
    "switch the heat map": click("#heat [aria-pressed=false]"),
    "zoom the timeline": click("#timeline button:text-is('Zoom in')"),
    "switch the theme": click("#theme"),
    search: (page, repeat) => page.locator("input").fill(repeat % 2 ? "" : "stage_1"),
};

function timeInputs() {
    const time = ({ timeStamp }) => {
        const afterFrame = (done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
        window.latency = new Promise(afterFrame);
    };
    for (const name of ["click", "input"]) addEventListener(name, time, true);
}

async function measure(browser, file) {
    const { page, problems } = await open(browser, file);
    const { size } = statSync(file);
    const loaded = await page.evaluate(() => performance.now());
    console.log(`${await page.title()}\nsize: ${(size / 1e6).toFixed(1)} MB\nopening: ${Math.round(loaded)} ms`);
    await page.evaluate(timeInputs);
    let slowest = 0;
    for (const [name, act] of Object.entries(ACTIONS)) {
        let longest = 0;
        for (let repeat = 0; repeat < REPEATS; repeat++) {
            await act(page, repeat);
            longest = Math.max(longest, await page.evaluate(() => window.latency));
        }
        console.log(`${name}: ${Math.round(longest)} ms, the longest of ${REPEATS}`);
        slowest = Math.max(slowest, longest);
    }
    problems.forEach((problem) => console.error(problem));
    return problems.length === 0 && size < MOST_BYTES && slowest < MOST_MILLISECONDS;
}

launch().then(async (browser) => {
    const passed = await measure(browser, process.argv[2]).finally(() => browser.close());
    process.exitCode = passed ? 0 : 1;
});
