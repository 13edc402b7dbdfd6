// Opens a page in Chromium, and notes whatever a report must never do.
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

exports.launch = () => chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });

exports.open = async (browser, file, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
    const address = pathToFileURL(file).href;
    const problems = [];
    page.on("console", (message) => problems.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => problems.push(`error: ${error.stack}`));
    page.on("request", (request) => request.url() === address || problems.push(`request: ${request.url()}`));
    page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    await page.goto(address);
    await page.waitForSelector("main").catch((error) => Promise.reject(new Error(`${error}\n${problems.join("\n")}`)));
    return { page, problems };
};
