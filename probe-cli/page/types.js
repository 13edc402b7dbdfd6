// The shapes of the page's two documents, for the type checker. This file is not part of the page.

/**
 * What the page uses of `probe report --json`.
 * @typedef {{ processes: Process[], regions: RegionRow[], events: EventRow[], phases: PhaseRow[],
 *     counters: CounterRow[], advice: Advice[], estimated_metrics?: string[], stretch?: object }} Report
 * @typedef {{ finding: string, command: string }} Advice
 * @typedef {{ run: string, host: string, command: string[], started: string, metadata: Record<string, string>,
 *     wall_ns: number }} Process
 * @typedef {{ name: string, path: string, level: number, category: string, file: string, line: number,
 *     imbalance?: number, slowest_rank?: number | null, rank_min_ns?: number, rank_mean_ns?: number,
 *     rank_max_ns?: number }} Row
 * @typedef {Row & { calls: number, timed_calls: number, open_calls: number, total_ns: number, self_ns: number,
 *     cpu_ns?: number, self_cpu_ns?: number, lost_ns?: number, mpi_bytes?: number,
 *     mpi?: { parallel_efficiency: number, load_balance: number, communication_efficiency: number, in_mpi_ns: number,
 *         elapsed_ns: number },
 *     min_ns: number, p50_ns: number, p99_ns: number, max_ns: number, wait_ns?: number, polls?: number,
 *     cancelled?: number, pending_calls?: number, latency_ns?: number, latency_max_ns?: number,
 *     latency_p50_ns?: number, latency_p99_ns?: number, allocs?: number,
 *     alloc_bytes?: number, self_metrics?: Record<string, number>, estimated: boolean, self_estimated: boolean }} RegionRow
 * @typedef {Row & { outcome: string | null, count: number, open: number, total_ns: number, max_ns: number,
 *     p50_ns?: number, p99_ns?: number, sums: Record<string, number | null> }} EventRow
 * @typedef {Row & { group: string, count: number, total_ns: number }} PhaseRow
 * @typedef {Row & { kind: string, description: string, value: number, count?: number, peak?: number,
 *     max_ns?: number, p50?: number, p99?: number, max?: number }} CounterRow
 */

/**
 * The fields are explained where they are written, in `src/html`.
 * @typedef {{ headline: string, warning: string | null, basis: string | null, waiting: string | null,
 *     hottest: string | null, latency_leads: boolean, efficiency: string | null, hang: string[],
 *     matrix: Matrix | null,
 *     notes: string[], busy_ns: number, cpu_ns: number | null, periods: Periods | null,
 *     labels: string[], regions: RegionView[], event_probes: number[], phase_probes: number[],
 *     event_means_ns: number[], counter_values: (Histogram | null)[],
 *     flame: { frames: Frame[], left_out: number }, grids: Grid[], stacks: Stack[], timeline: Timeline | null,
 *     without_stacks: string[], export_command: string, report_command: string, commands_host: string,
 *     commands_prefix: string }} Views
 * @typedef {{ durations: Histogram | null, latencies: Histogram | null, inside: Inside | null, callers: Links,
 *     callees: Links, own_latency_ns: number | null, mean_ns: number, recursive: boolean }} RegionView
 * @typedef {{ samples: number, too_few: boolean, left_out: number,
 *     functions: { label: string, name: string, source: string, cpu_ns: number }[] }} Inside
 * @typedef {{ per_octave: number, first: number, counts: number[] }} Histogram
 * @typedef {{ links: { probe: number | null, calls: number | null, total_ns: number | null }[],
 *     left_out: number }} Links
 * @typedef {{ parent: number | null, probe: number, calls: number, self_ns: number, self_cpu_ns: number,
 *     width_ns: number, cpu_width_ns: number, adopted: boolean,
 *     sampled?: { label: string, samples: number, too_few: boolean } }} Frame
 * @typedef {{ edges_ns: number[], series: { probe: number | null, figures: number[][] }[],
 *     files: number[] }} Periods
 * @typedef {{ by: string, per_column: number, columns: { first: string, last: string }[], self_ns: GridRow[],
 *     total_ns: GridRow[], phases: number[][] }} Grid
 * @typedef {{ longest: number, steps: number, cells: number[] }} GridRow
 * @typedef {{ ranks: number, per_group: number, messages: number[][], bytes: number[][] }} Matrix
 * @typedef {{ who: string, state: string, departs_at: number | null, awaited: string[],
 *     calls: { probe: number, min_ns: number, max_ns: number, timed: boolean }[], size: number,
 *     members: { who: string, since_ns: number | null, timed: boolean, awaited: string[] }[] }} Stack
 * @typedef {{ items: number, left_out: number, grain_ns: number, outcomes: [number, string][], texts: string[],
 *     tracks: { name: string, rows: Blocks[], gaps: number[][] }[] }} Timeline
 * @typedef {{ advances: number[], lengths: number[], probes: number[], counts: number[], fills: number[],
 *     cuts: Record<number, number>, outcomes: Record<number, number[]>,
 *     details: Record<number, number | null> }} Blocks
 */

/** @typedef {RegionRow & RegionView & { probe: number }} Region */

export {};
