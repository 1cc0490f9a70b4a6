// What the server answers. Times are seconds, shares are 0 to 1, and what is not known is null.

type Child = import("preact").ComponentChildren;
type Span = [number, number];

interface Pair {
  metric: string;
  focus: string;
  by: string | null;
}

interface Phase {
  id: number;
  name: string;
  start: number;
  end: number | null;
}

interface State {
  name: string;
  command: string[];
  /** The command that opens its archive. */
  reopen: string;
  /** What keeps all figures from being complete. */
  troubles: string[];
  elapsed: number;
  complete: boolean;
  exit_status: number | null;
  live: boolean;
  place: string;
  ranks: number | null;
  phases: Phase[];
  pairs: (Pair & {collecting: boolean; phases: number[]})[];
}

interface Metric {
  name: string;
  description: string;
  developer: boolean;
  reach: {tree: string; depth: number}[];
}

interface Series {
  start: number;
  width: number;
  buckets: (number | null)[];
  total: number | null;
  measured: number;
}

interface Percentiles {
  count: number;
  p50: number;
  p90: number;
  p99: number;
  max: number;
}

interface Culprit {
  resource: string;
  amount: number;
  share: number;
}

interface Details {
  percentiles: Percentiles | null;
  sizes: Percentiles | null;
  culprits: Culprit[];
  peers: Culprit[];
}

interface Row extends Series, Details {
  resource: string;
  name: string | null;
  share: number | null;
}

interface Answer extends Pair, Series, Details {
  unit: string;
  style: string;
  states: string[];
  coverage: (number | null)[];
  min?: (number | null)[];
  max?: (number | null)[];
  notes: string[];
  labels: string[];
  rows?: Row[];
  row_count?: number;
  /** What its culprits or peers did. */
  charge: string;
  /** How the ranks differ, in sentences. */
  spread: string[];
}

interface Finding {
  hypothesis: string;
  name: string;
  focus: string;
  symptom: string;
  cause: string;
  advice: string;
  period: string;
  saving: number | null;
  from: number;
  to: number;
  found_at: number;
  evidence: Pair[];
  /** The pair that shows it over time. */
  course: string;
  /** The breakdown that shows it by thread or rank. */
  split: string;
  /** Each `file:line` that it names. */
  places: string[];
}

interface Factors {
  parallel: number | null;
  load_balance: number | null;
  communication: number | null;
}

interface Test {
  hypothesis: string;
  focus: string;
  parent: number | null;
  verdict: string;
  active: boolean;
  share: number | null;
}

interface Total extends Pair {
  unit: string;
  total: number | null;
  peak: number | null;
  measured: number;
  labels: string[];
}

interface Summary {
  elapsed: number;
  efficiency: Factors & {mpi: Factors | null; openmp: Factors | null; reason: string | null};
  energy: {joules: number; watts: number; measured: number; labels: string[]} | null;
  totals: Total[];
  functions: {function: string; binary: string | null; resource: string; share: number}[];
  unavailable: (Pair & {reason: string})[];
  notes: string[];
  warnings: string[];
  verdict: string | null;
  findings: Finding[];
  search: Test[] | null;
  cost: {budget: number; observed: number | null; in_bursts: boolean} | null;
}

interface Daemon {
  host: string;
  pid: number;
  state: string;
  ranks: number[] | null;
  last_heard: number;
  batches: number;
  batches_lost: number;
  sources: {name: string; state: string; detail: string; counts: Record<string, number>}[];
}

interface Instance extends Pair {
  collecting: boolean;
  enabled: Span[];
  unavailable: string | null;
}

interface Listing {
  resources: {path: string; retired: boolean}[];
  truncated: boolean;
}

/** Each call's arguments and answer. */
interface Calls {
  state: [object, State];
  metrics: [object, Metric[]];
  health: [object, {daemons: Daemon[]; instances: Instance[]}];
  resources: [object, Listing];
  report: [{phase: string}, Summary];
  read: [{pair: string; phase: string; depth?: number}, Answer];
  source: [{place: string}, {path: string; first: number; lines: string[]; changed: boolean}];
  cost: [{pair: string}, {share: number; is_floor: boolean; inputs: string[]}];
  enable: [{pair: string}, string];
  disable: [{pair: string}, string];
  phase: [{name: string}, string];
}
