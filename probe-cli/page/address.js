// The view, kept in the address as `#section?key=value`, so that it can be shared and reloaded, and Back undoes a step.
// A control only changes the address, and whatever shows that part of the view follows.

/** Browsers limit how often the history may change, and a drag would exceed that. */
const REWRITE_AFTER_MS = 200;

export class Address {
    /** The id of the section that the reader last used, at which the address opens. */
    section = "";
    #values = new URLSearchParams();
    /** @type {{ keys: string[], show: () => void }[]} */
    #watchers = [];
    /** The keys of the latest step, if further adjustments belong to it. */
    #adjusting = "";
    /** @type {number | undefined} */
    #rewrite;

    constructor() {
        this.#read();
        // Each of our entries has a state, and the browser restores its scroll position. A typed one has neither.
        history.replaceState({}, "");
        addEventListener("popstate", ({ state }) => {
            clearTimeout(this.#rewrite);
            [this.#rewrite, this.#adjusting] = [undefined, ""];
            this.#read();
            if (state !== null) return;
            history.replaceState({}, "");
            this.reveal();
        });
    }

    /** @param {string} key */
    get(key) {
        return this.#values.get(key);
    }

    /** The whole numbers in a value. An address may hold anything, so their range is still to be checked.
     * @param {string} key */
    numbers(key) {
        return (this.get(key)?.match(/\d{1,18}/g) ?? []).map(Number);
    }

    /** Calls `show` now, and whenever one of the keys changes. @param {string[]} keys @param {() => void} show */
    watch(keys, show) {
        this.#watchers.push({ keys, show });
        show();
    }

    /** One step of the history. `null` is a key's default. @param {Record<string, string | null>} changes */
    set(changes) {
        if (!this.#differs(changes)) return;
        this.#finishAdjusting();
        this.#change(changes);
        history.pushState({}, "", this.#fragment());
    }

    /** As `set`, but a run of these with the same keys is one step, as in typing or dragging.
     * @param {Record<string, string | null>} changes */
    adjust(changes) {
        if (!this.#differs(changes)) return;
        const keys = Object.keys(changes).join();
        if (keys === this.#adjusting) {
            this.#change(changes);
            this.#rewrite ??= setTimeout(() => this.#write(), REWRITE_AFTER_MS);
        } else {
            this.set(changes);
            this.#adjusting = keys;
        }
    }

    /** @param {string} section */
    go(section) {
        this.#finishAdjusting();
        this.section = section;
        if (this.#fragment() !== location.hash) history.pushState({}, "", this.#fragment());
        this.reveal();
    }

    reveal() {
        if (this.section) document.getElementById(this.section)?.scrollIntoView();
    }

    #read() {
        const [section, ...query] = location.hash.slice(1).split("?");
        this.section = section;
        this.#become(new URLSearchParams(query.join("?")));
    }

    #write() {
        clearTimeout(this.#rewrite);
        this.#rewrite = undefined;
        history.replaceState({}, "", this.#fragment());
    }

    #finishAdjusting() {
        if (this.#rewrite !== undefined) this.#write();
        this.#adjusting = "";
    }

    #fragment() {
        const query = this.#values.toString();
        return `#${this.section}${query && "?"}${query}`;
    }

    /** @param {Record<string, string | null>} changes */
    #differs(changes) {
        return Object.entries(changes).some(([key, value]) => this.get(key) !== value);
    }

    /** @param {Record<string, string | null>} changes */
    #change(changes) {
        const values = new URLSearchParams(this.#values);
        for (const [key, value] of Object.entries(changes)) {
            if (value === null) values.delete(key);
            else values.set(key, value);
        }
        this.#become(values);
    }

    /** @param {URLSearchParams} values */
    #become(values) {
        const before = this.#values;
        this.#values = values;
        for (const { keys, show } of this.#watchers) {
            if (keys.some((key) => before.get(key) !== values.get(key))) show();
        }
    }
}
