// The report page, as a reader uses it. Every test also fails on a console message, a dialog or a request.
const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { mkdirSync, mkdtempSync, rmSync } = require("node:fs");
const { hostname, tmpdir } = require("node:os");
const { join } = require("node:path");
const { after, before, test } = require("node:test");
const { launch, open } = require("./browser.cjs");

const MARKUP = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "\"'><b onclick=x>|&amp;", "__proto__"];
const work = mkdtempSync(join(tmpdir(), "probe html's-"));
const shell = (line, cwd = work) => execFileSync("sh", ["-c", line], { cwd, encoding: "utf8" });
let browser;

function record(run, [program, ...args], variables = {}) {
    const env = { ...process.env, PROBE_OUT: run, PROBE_RUN: run, ...variables };
    assert.ifError(spawnSync(program, args, { cwd: work, env }).error);
}

before(async () => {
    const traced = { PROBE_MODE: "trace" };
    mkdirSync(join(work, "known"));
    shell("known_run known/app.probe troubled");
    record("heat", ["heat", "--size", "64", "--steps", "20", "--threads", "2"], traced);
    record("scheduler", ["scheduler", "--queens", "8", "--numbers", "50000"], traced);
    record("markup", ["markup", "two\nlines\u202e", ...MARKUP], traced);
    record("budget", ["rare_work", "miss"], { PROBE_BUDGET: "0.1%" });
    record("recursion", ["misleading", "recursion"]);
    record("threads", ["misleading", "threads"], traced);
    record("limit", ["misleading", "long"], { ...traced, PROBE_TRACE_LIMIT: "200K" });
    record("ring", ["misleading", "long"], { PROBE_MODE: "ring", PROBE_TRACE_LIMIT: "200K" });
    shell("scripted_run script");
    record("waits", ["waits", "kinds"]);
    record("sampled", [process.env.SAMPLED, "shares"], { PROBE_SAMPLE: "4ms", PROBE_METRICS: "page-faults" });
    record("server", ["server", "--requests", "50", "--fault", "slow-query"]);
    record("tasks", ["tasks", "forks"]);
    record("slower", ["over_time", "slower"]);
    record("empty", ["rank"], { PROBE_FILTER: "nothing", PROBE_COUNTERS: "none" });
    record("wide", ["rank", ...Array.from({ length: 3000 }, (_, number) => `region ${number}`)]);
    for (const rank of [0, 1, 2])
        record("ranks", ["rank", ["read", "die", "solve"][rank]], { PMI_RANK: rank, PMI_SIZE: 4 });
    shell("for rank in 0 1 2; do LD_PRELOAD= PROBE_OUT=mpi PROBE_RUN=mpi mpi_rank $rank deadlock & done; wait");
    shell("for run in *; do probe html $run -o $run.html; done");
    browser = await launch();
});

after(async () => {
    await browser?.close();
    rmSync(work, { recursive: true });
});

function onPage(run, name, use, options) {
    test(name, async () => {
        const { page, problems } = await open(browser, join(work, `${run}.html`), options);
        await use(page);
        assert.deepEqual(problems, []);
        await page.close();
    });
}

const texts = (page, selector) => page.locator(selector).allTextContents();
const text = (page, selector) => page.locator(selector).textContent();
const regions = (page) => texts(page, "#regions td.name");
const press = (page, within, name) => page.locator(within).getByRole("button", { name, exact: true }).click();
const pixels = (page, within) => page.locator(`${within} canvas`).evaluate((canvas) => canvas.toDataURL());
const focused = (page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);

const fragment = (page) => page.evaluate(() => location.hash);
const top = async (page, selector) => (await page.locator(selector).boundingBox()).y;

/** The driver's own `goBack` waits for a load in Firefox, which a step within the page does not have. */
function travel(page, steps) {
    return page.evaluate(
        (steps) =>
            new Promise((done) => {
                addEventListener("popstate", () => done(), { once: true });
                history.go(steps);
            }),
        steps,
    );
}

/** The place on the timeline of the scripted run, whose trace spans 1,850 ns. */
async function scriptedPlace(page, nanos, row) {
    const { width } = await page.locator("#timeline canvas").boundingBox();
    const gutter = Math.min(190, width / 4);
    return { position: { x: gutter + (nanos / 1850) * (width - gutter), y: 34 + 20 * row } };
}

async function type(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

async function tabTo(page, selector) {
    for (let presses = 0; presses < 60; presses++) {
        await type(page, "Tab");
        if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
    }
    assert.fail(`Tab never reaches ${selector}`);
}

onPage("known", "the tables have the run's figures", async (page) => {
    const row = (section, number) => texts(page, `#${section} tbody tr:nth-child(${number}) td`);
    const step = ["step", "60.0%", "1.50 s", "1.50 s", "1,000", "1.50 ms", "1.50 ms", "1.50 ms", "4.10 MB"];
    assert.deepEqual(await row("regions", 1), step);
    const success = ["steal (success)", "20", "66.7%", "80.0 ms", "4.00 ms", "9.00 ms", "tasks 5,000 (2,500/s)"];
    assert.deepEqual(await row("events", 3), success);
    assert.deepEqual(await row("counters", 1), ["DEPTH", "gauge", "-2", "peak 17"]);
    assert.deepEqual(await texts(page, "#phases .stacked span"), ["75.0%", "25.0%"]);
    assert.deepEqual(await texts(page, "#stacks li"), ["main2.00 s"]);
    assert.match((await texts(page, ".advice"))[0], /1 misused guard.*probe report known.* --tree/);
});

onPage("budget", "estimates are marked, and measured times are not", async (page) => {
    const marks = (words) => words.split("~").length - 1;
    const frame = (name) => page.locator(`.flame button[aria-label^='${name}:']`).getAttribute("aria-label");
    for (const [name, inRow, inFrame] of [
        ["lookup", 6, 2],
        ["misses", 2, 1],
        ["load", 0, 0],
    ]) {
        assert.equal(marks(await page.locator("#regions tr", { hasText: name }).textContent()), inRow, name);
        assert.equal(marks(await frame(name)), inFrame, name);
    }
    await press(page, "#regions", "lookup");
    assert.deepEqual((await texts(page, "#details .calls li")).map(marks), [1, 0]);
    assert.match(await text(page, "#details"), /min~.*p50~.*p99~.*max~.*Only [\d,]+ of its calls were timed/);
});

onPage("waits", "the table and the flame graph lead with CPU time, and offer the waiting", async (page) => {
    const width = async (name) => (await page.locator(`.flame button[aria-label^='${name}:']`).boundingBox()).width;
    assert.equal(await text(page, "#regions [aria-sort=descending]"), "Self CPU");
    assert.ok((await regions(page)).indexOf("locks") > 3);
    assert.match(await text(page, "#regions"), /Waiting took .* in crowded/);
    const whole = await width("all");
    assert.match(await page.locator(".flame button").nth(1).getAttribute("aria-label"), / of CPU time /);
    await press(page, "#flame", "Waiting");
    assert.ok((await width("crowded")) > whole / 10 && (await width("locks")) > whole / 50);
});

onPage("sampled", "samples show above the table, in the panel and in the flame graph, as estimates", async (page) => {
    // On a busy machine, the time that no sample fell in may come first.
    assert.match(await text(page, "#regions .hottest"), /^Hottest by samples: .*sampled::heavy \(~/);
    assert.match(await text(page, "#regions thead"), /page-faults/);
    assert.match(await text(page, "#details .inside"), /sampled::heavysampled.rs:\d+~/);
    const frame = page.locator(".flame button.sampled", { hasText: "heavy" });
    assert.match(await frame.getAttribute("aria-label"), /^sampled::heavy: ~.* from \d+ samples$/);
    await press(page, "#regions", "glance");
    assert.match(await text(page, "#details .inside"), /too few to trust/);
});

onPage("server", "a service's page leads with latency, and calls the rest busy time", async (page) => {
    assert.equal((await texts(page, "nav a"))[0], "Latency");
    assert.equal((await texts(page, "#latency td.name"))[0], "query");
    assert.match(await text(page, "#regions thead"), /p99 busy/);
    assert.match(await text(page, "#events thead"), /p50p99/);
    assert.equal(await text(page, "#details h2"), "query");
    await press(page, "#latency", "GET /items/{id}");
    assert.match(await text(page, "#details"), /p99 busy.*latency p99/);
});

onPage("tasks", "waiting tasks are among the stacks", async (page) => {
    assert.match((await texts(page, "#stacks .card"))[0], /3 waiting tasks of tasks .*last polled .* agoquery/);
});

onPage("slower", "the chart over time shows the turn, and a period's command reports on it", async (page) => {
    await press(page, "#periods", "Calls");
    const periods = page.locator(".periods button");
    const labels = await periods.evaluateAll((buttons) => buttons.map((button) => button.ariaLabel));
    const [early, late] = [labels.findLastIndex((it) => /early/.test(it)), labels.findIndex((it) => /late/.test(it))];
    assert.ok(labels.length >= 16 && Math.abs(early - late) <= 3 && late > labels.length / 4, labels.join("\n"));
    await periods.nth(labels.length - 3).focus();
    await type(page, "ArrowLeft", "Enter");
    const report = shell(await text(page, "#periods code"), "/");
    assert.ok(/ late$/m.test(report) && !/ early$/m.test(report), report);
});

onPage("known", "a heading sorts, and again reverses", async (page) => {
    assert.deepEqual(await regions(page), ["step", "main", "fetch"]);
    await press(page, "#regions", "Total");
    assert.deepEqual(await regions(page), ["main", "step", "fetch"]);
    await press(page, "#regions", "Total");
    assert.deepEqual(await regions(page), ["fetch", "step", "main"]);
    assert.equal(await text(page, "#regions [aria-sort=ascending]"), "Total");
    await press(page, "#regions", "Region");
    assert.deepEqual(await regions(page), ["fetch", "main", "step"]);
});

onPage("known", "a search reaches signatures, and narrows every view", async (page) => {
    await page.getByRole("searchbox").fill("F64 dt");
    assert.deepEqual(await regions(page), ["step"]);
    assert.deepEqual(await texts(page, ".flame button:not(.dimmed):not(.bundle)"), ["step"]);
    assert.deepEqual(await texts(page, "#events td"), []);
    await page.getByRole("searchbox").fill("fetch");
    assert.match(await text(page, "#heat .readout"), /^fetch on worker: 400 ms self/);
    await page.getByRole("searchbox").fill("(*");
    assert.match(await text(page, "#regions"), /0 of 3 regions.*Nothing matches/);
    await type(page, "Escape");
    assert.equal((await regions(page)).length, 3);
});

onPage("known", "details have the signature, the place, histograms, callers and callees", async (page) => {
    assert.match(await text(page, "#details"), /^×stepfn app::step\(dt: f64\)app.rs:2 /);
    assert.match(
        await page.locator("#details .histogram").getAttribute("aria-label"),
        /1.48 ms to 1.76 ms: 1,000 calls/,
    );
    await press(page, "#details", "main");
    assert.deepEqual(await texts(page, "#details li"), ["no region1 call2.00 s", "step1,000 calls1.50 s"]);
    await press(page, "#regions", "fetch");
    assert.equal(await page.locator("#details .histogram").count(), 2);
});

onPage("known", "the flame graph is to scale, and zooms", async (page) => {
    const frame = (name) => page.locator(".flame button", { hasText: name });
    const share = async (name) =>
        ((await frame(name).boundingBox()).width / (await frame("all").boundingBox()).width).toFixed(2);
    assert.equal(await share("step"), "0.60");
    await frame("main").click();
    assert.deepEqual([await share("step"), await frame("fetch").count()], ["0.75", 0]);
    assert.equal(await text(page, "#details h2"), "main");
    await press(page, "#flame", "Reset zoom");
    assert.equal(await share("step"), "0.60");
});

onPage("known", "the keyboard alone searches, sorts, selects and zooms", async (page) => {
    await type(page, "/", "m", "a", "i");
    assert.deepEqual(await regions(page), ["main"]);
    await type(page, "Escape");
    await tabTo(page, "#regions th button");
    await type(page, "Enter");
    await tabTo(page, "#regions td button");
    await type(page, "ArrowDown", "Enter");
    assert.equal(await text(page, "#details h2"), "main");
    await tabTo(page, ".flame button");
    await type(page, "ArrowDown", "ArrowRight", "Enter");
    assert.deepEqual(await texts(page, ".flame button"), ["all", "fetch"]);
    await type(page, "Escape", "ArrowDown", "ArrowDown");
    assert.equal(await focused(page), "step: 1.50 s (60.0%), 1.50 s self, 1,000 calls");
    await tabTo(page, "#heat .surface");
    await type(page, "ArrowDown", "ArrowDown", "ArrowRight", "ArrowUp", "Home", "Enter");
    assert.match(await text(page, "#heat .readout"), /^main on main: 500 ms self/);
    assert.equal(await text(page, "#details h2"), "main");
    await press(page, "#heat", "Total");
    assert.match(await text(page, "#heat .readout"), /^main on main: 2.00 s total/);
});

onPage("heat", "the timeline zooms and pans, and its command exports what is in view", async (page) => {
    const command = () => text(page, "#timeline code");
    const view = async () =>
        (await command())
            .match(/--from (\d+)ns --to (\d+)ns$/)
            .slice(1)
            .map(Number);
    const [whole, picture] = [await command(), await pixels(page, "#timeline")];
    await press(page, "#timeline", "Zoom in");
    assert.notEqual(await pixels(page, "#timeline"), picture);
    const [from, to] = await view();
    assert.ok(Number(shell(`${await command()} && wc -c <trace.pftrace`)) > 100);

    await page.locator("#timeline canvas").hover({ position: { x: 600, y: 30 } });
    await page.mouse.down();
    await page.locator("#timeline canvas").hover({ position: { x: 500, y: 30 } });
    await page.mouse.up();
    assert.ok((await view())[0] > from);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -120);
    await page.keyboard.up("Control");
    await page.waitForFunction((length) => {
        const [, from, to] = document.querySelector("#timeline code").textContent.match(/(\d+)ns --to (\d+)ns/);
        return to - from < 0.6 * length;
    }, to - from);
    await type(page, "Escape");
    assert.equal(await command(), whole);
    await type(page, "+", "+");
    const [closeFrom, closeTo] = await view();
    assert.ok(Math.abs(closeTo - closeFrom - (to - from) / 2) < 4);
    await type(page, "Home", "Enter");
    assert.ok((await text(page, "#timeline .readout")).startsWith(`${await text(page, "#details h2")} on main: `));
});

onPage("scheduler", "a scheduler has outcomes, and a bar of phases for each worker", async (page) => {
    const { events, phases } = JSON.parse(shell("probe report scheduler --by thread --json"));
    const outcomes = new Set(events.map(({ name, outcome }) => (outcome ? `${name} (${outcome})` : name)));
    assert.deepEqual(new Set(await texts(page, "#events td.name")), outcomes);
    const owners = await texts(page, "#phases .bar-list > div > span:first-child");
    assert.deepEqual(new Set(owners), new Set(["all", ...phases.map(({ thread }) => thread)]));
});

onPage("ranks", "a killed and a missing rank are named", async (page) => {
    assert.match(await text(page, "#stacks h3"), /^killed1 thread of rank 1/);
    assert.deepEqual(await texts(page, "#stacks .card button"), ["main", "die"]);
    assert.match((await texts(page, ".note")).join(), /rank 3 is missing/i);
    await page.getByRole("searchbox").fill("solve");
    assert.deepEqual((await texts(page, "#regions td")).slice(-2), ["100.0%", "rank 2"]);
    assert.match(await text(page, "#heat .readout"), /^solve on rank 2/);
});

onPage("wide", "thousands of narrow regions can all be reached", async (page) => {
    assert.equal((await regions(page)).length, 100);
    await press(page, "#regions", "Region");
    await press(page, "#regions", "Next");
    assert.deepEqual((await regions(page)).slice(0, 2), ["region 99", "region 100"]);
    await press(page, "#regions", "Previous");
    assert.deepEqual((await regions(page)).slice(0, 2), ["main", "region 0"]);
    await page.getByRole("searchbox").fill("region 2999");
    assert.deepEqual(await regions(page), ["region 2999"]);
    const frame = page.locator(".flame button[aria-label^='region 2999:']");
    for (let zooms = 0; zooms < 6 && (await frame.count()) === 0; zooms++) {
        await page.locator(".flame .bundle:not(.dimmed)").last().press("Enter");
    }
    assert.equal(await frame.count(), 1);
});

onPage("markup", "markup in names, payloads and metadata stays text", async (page) => {
    assert.deepEqual((await regions(page)).sort(), [...MARKUP, "two\\nlines\\u{202e}"].sort());
    for (const name of MARKUP) {
        await press(page, "#regions", name);
        assert.equal(await text(page, "#details h2"), name);
        assert.ok((await texts(page, ".facts dt")).includes(name));
    }
    await page.locator("#timeline .surface").focus();
    await type(page, "ArrowDown", "ArrowDown", "ArrowDown");
    assert.match(await text(page, "#timeline .readout"), /^Said on .*text=.*<img src=x onerror=alert\(1\)>/);
    assert.equal(await page.locator("img, [onerror], [onclick]").count(), 0);
});

test("the policy refuses another script and any request", async () => {
    const { page } = await open(browser, join(work, "known.html"));
    const refused = await page.evaluate(async () => [
        await fetch("data:,x").then(
            () => false,
            () => true,
        ),
        await new Promise((done) =>
            Object.assign(new Image(), { onload: () => done(false), onerror: () => done(true) }).setAttribute(
                "src",
                "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>",
            ),
        ),
    ]);
    assert.deepEqual(refused, [true, true]);
    await assert.rejects(page.addScriptTag({ content: "window.ran = true" }));
    assert.equal(await page.evaluate(() => window.ran), undefined);
});

onPage("empty", "a run without figures says why", async (page) => {
    assert.match(await text(page, "main"), /Nothing was recorded/);
    assert.equal(await page.locator("section").count(), 0);
});

onPage(
    "known",
    "the theme follows the system until it is switched",
    async (page) => {
        const brightness = () =>
            page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
        const dark = await pixels(page, "#heat");
        assert.ok((await brightness()) < 50);
        await press(page, "#bar", "Light");
        assert.ok((await brightness()) > 200);
        assert.notEqual(await pixels(page, "#heat"), dark);
    },
    { colorScheme: "dark" },
);

onPage(
    "scheduler",
    "a narrow window needs no scrolling sideways",
    async (page) => {
        assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 420);
    },
    { viewport: { width: 420, height: 800 } },
);

onPage("mpi", "an MPI job has its efficiencies, its lost time and its matrix", async (page) => {
    assert.match(await text(page, "#efficiencies"), /^Parallel efficiency \d/);
    assert.match((await texts(page, "#regions th")).join(), /Waiting,Lost,.*Moved/);
    assert.deepEqual(await texts(page, "#efficiency td.name"), ["solve"]);
    assert.equal(await text(page, "#messages .readout"), "From rank 2 to rank 0: 12 messages, 3.60 kB");
    const before = await pixels(page, "#messages");
    await press(page, "#messages", "Messages");
    assert.notEqual(await pixels(page, "#messages"), before);
    await tabTo(page, "#messages .surface");
    await type(page, "ArrowRight");
    assert.equal(await text(page, "#messages .readout"), "From rank 0 to rank 2: 0 messages, 0 B");
    assert.match(await text(page, "#overview .note >> nth=0"), /^Deadlock, in a cycle: rank 0 waits in MPI_Recv/);
    assert.match(await text(page, "#stacks"), /rank 2: from rank 0 \(tag 7\)/);
    assert.doesNotMatch((await texts(page, ".advice")).join(), /probe stacks/);
    assert.match(await page.locator("#regions tr", { hasText: "MPI_Recv" }).textContent(), /3 open≥ /);
});

onPage("heat", "an address opens the same view, and Back undoes one step at a time", async (page) => {
    const view = async (page) => ({
        selected: await text(page, "#details h2"),
        search: await page.getByRole("searchbox").inputValue(),
        rows: await regions(page),
        order: await text(page, "#regions [aria-sort]"),
        pressed: await texts(page, "[aria-pressed=true]"),
        frames: await texts(page, ".flame button"),
        command: await text(page, "#timeline code"),
        pinned: await text(page, "#timeline .pinned"),
    });
    const steps = [
        () => press(page, "#regions", "Calls"),
        () => press(page, "#flame", "Both"),
        () => page.locator(".flame button").nth(2).press("Enter"),
        () => press(page, "#heat", "Total"),
        () => page.locator("#timeline .surface").press("Enter"),
        () => page.getByRole("searchbox").pressSequentially("ma"),
        () => press(page, "#timeline", "Zoom in"),
    ];
    const views = [await view(page)];
    for (const step of steps) {
        await step();
        views.push(await view(page));
        assert.notDeepEqual(views.at(-1), views.at(-2));
    }
    const shared = await open(browser, join(work, "heat.html"), { fragment: await fragment(page) });
    assert.deepEqual([await view(shared.page), shared.problems], [views.at(-1), []]);
    assert.ok((await top(shared.page, "#timeline")) < 700);
    await shared.page.close();
    for (const before of views.slice(0, -1).reverse()) {
        await travel(page, -1);
        assert.deepEqual(await view(page), before);
    }
    await travel(page, steps.length);
    await page.reload();
    await page.waitForSelector("main");
    assert.deepEqual(await view(page), views.at(-1));
});

onPage(
    "scheduler",
    "an address opens at its section, and a link keeps the rest of it",
    async (page) => {
        assert.ok(Math.abs((await top(page, "#timeline")) - 56) < 2);
        await page.getByRole("link", { name: "Regions" }).click();
        assert.equal(await fragment(page), "#regions?heat=Total");
        assert.ok(Math.abs((await top(page, "#regions")) - 56) < 2);
    },
    { fragment: "#timeline?heat=Total", viewport: { width: 1400, height: 500 } },
);

onPage(
    "heat",
    "nonsense in an address gives the usual view",
    async (page) => {
        assert.equal(await text(page, "#regions [aria-sort=descending]"), "Self CPU");
        assert.deepEqual([await text(page, ".pinned"), (await texts(page, ".flame button"))[0]], ["", "all"]);
        assert.doesNotMatch(await text(page, "#timeline code"), /--from/);
    },
    { fragment: "#%zz?region=__proto__&regions-by=<b>&frame=9999-3&zoom=;rm&pin=77-1&flame=x&period=9999" },
);

onPage("recursion", "recursion has its callers and callees, and no count that the run lacks", async (page) => {
    const links = async () => (await texts(page, "#details li")).map((line) => line.replace(/[\d.]+ .?s$/, "TIME"));
    await press(page, "#regions", "fib");
    assert.deepEqual(await links(), ["no regionTIME", "fibrecursive", "fibrecursive"]);
    await press(page, "#regions", "odd");
    assert.deepEqual(await links(), ["even50 callsTIME", "leaf50 callsTIME", "evenrecursive"]);
});

onPage("threads", "threads outside any region are listed, a group opens, and threads are in order", async (page) => {
    assert.match((await texts(page, "#stacks .card"))[1], /^killed1 thread of .*: main .*Outside any region$/);
    await page.locator("#stacks summary").click();
    const workers = ["worker-0", "worker-1", "worker-2"];
    assert.deepEqual(
        (await texts(page, ".members li")).map((line) => line.split(" ")[0]),
        workers,
    );
    await page.locator("#timeline .surface").focus();
    for (const worker of workers) {
        await type(page, "ArrowDown");
        assert.match(
            await text(page, "#timeline .readout"),
            new RegExp(`^stuck on ${worker}: at least .*; still open$`),
        );
    }
});

for (const [run, lacks] of [
    ["limit", "end"],
    ["ring", "start"],
]) {
    onPage(run, `a call whose ${lacks} was lost to a ${run} says so`, async (page) => {
        await page.getByRole("searchbox").fill("step");
        await page.locator("#timeline .surface").focus();
        const lines = [];
        for (const key of ["Home", "End", "ArrowDown", "ArrowDown", "End"]) {
            await type(page, key);
            lines.push(await text(page, "#timeline .readout"));
        }
        const marked = new RegExp(`^step on \\w+: at least .*; its ${lacks} is not in the trace$`);
        assert.ok(lines.some((line) => marked.test(line)) && !/still open/.test(lines), lines.join("\n"));
    });
}

onPage("script", "the timeline finds outcomes and fields, passes over the dimmed, and pins", async (page) => {
    const [canvas, line] = [page.locator("#timeline canvas"), () => text(page, "#timeline .readout")];
    const success = /steal on rank 0, main: 30 ns at 100 ns; .*\(success\)$/;
    await canvas.hover(await scriptedPlace(page, 97, 1));
    assert.match(await line(), /step.* on rank 0/);
    await page.getByRole("searchbox").fill("steal success");
    assert.match(await text(page, "#timeline .matches"), /^1 block found/);
    await canvas.click(await scriptedPlace(page, 97, 1));
    assert.match(await line(), success);
    await page.getByRole("searchbox").fill("target=4");
    await canvas.hover(await scriptedPlace(page, 505, 1));
    assert.match(await line(), /\(abandoned\)$/);
    assert.match(await text(page, ".pinned"), success);
    await press(page, "#timeline", "Next match");
    assert.match(await text(page, ".pinned"), /\(abandoned\)$/);
    await press(page, "#timeline", "Unpin");
    assert.equal(await text(page, ".pinned"), "");
});

onPage(
    "scheduler",
    "in a small window the panel covers no readout, starts at its top, and closes",
    async (page) => {
        const panel = page.locator("#details");
        assert.equal(await panel.isVisible(), false);
        await page.locator("#regions td button").first().click();
        await panel.evaluate((it) => (it.scrollTop = 100));
        assert.ok((await panel.evaluate((it) => it.scrollTop)) > 0);
        await page.locator("#regions td button").nth(1).click();
        assert.equal(await panel.evaluate((it) => it.scrollTop), 0);
        await page.getByRole("link", { name: "Timeline" }).click();
        const { y, height } = await page.locator("#timeline .readouts").boundingBox();
        assert.ok(y > 56 && y + height <= (await top(page, "#details")) + 1);
        await press(page, "#details", "Close the panel");
        assert.equal(await panel.isVisible(), false);
    },
    { viewport: { width: 900, height: 700 } },
);

onPage("heat", "a copied command names its run and its host, and works from any directory", async (page) => {
    assert.match(await text(page, "#timeline code"), /^cd .* && probe export heat --run heat /);
    assert.equal(await text(page, "#timeline .command .hint"), `on ${hostname()}`);
    assert.ok(Number(shell(`${await text(page, "#timeline code")} && wc -c <trace.pftrace`, "/")) > 100);
});
