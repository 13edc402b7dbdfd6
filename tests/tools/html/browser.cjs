// Opens a page in the browser that PAGE_BROWSER names, and notes whatever a report must never do.
const { pathToFileURL } = require("node:url");
const { chromium, firefox } = require("playwright-core");

const LAUNCHERS = {
    chromium: () => chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] }),
    // This channel drives a stock Firefox, over WebDriver BiDi. It ignores `colorScheme`, so the system is set to dark.
    firefox: () =>
        firefox.launch({
            channel: "moz-firefox",
            executablePath: process.env.FIREFOX,
            firefoxUserPrefs: { "layout.css.prefers-color-scheme.content-override": 0 },
        }),
};

exports.launch = LAUNCHERS[process.env.PAGE_BROWSER ?? "chromium"];

exports.open = async (browser, file, { fragment = "", ...options } = {}) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
    const address = pathToFileURL(file).href;
    const problems = [];
    page.on("console", (message) => problems.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => problems.push(`error: ${error.stack || error.message}`));
    page.on(
        "request",
        (request) => request.url().split("#")[0] === address || problems.push(`request: ${request.url()}`),
    );
    page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    await page.goto(address + fragment);
    await page.waitForSelector("main").catch((error) => Promise.reject(new Error(`${error}\n${problems.join("\n")}`)));
    return { page, problems };
};
