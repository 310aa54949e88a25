// What `adapters/script.py` hands the runner. `adapters/format.py` describes each key.

// biome-ignore lint/suspicious/noExplicitAny: JSON whose shape the loader has checked
export type Values = Record<string, any>;

/** A node of the tree that Python's `jmespath` parses. A slice's children are its bounds. */
export interface Tree {
  type: string;
  value?: Values[string];
  children: Values[string][];
}

export interface Query {
  text: string;
  tree: Tree;
}

export interface Place {
  css?: string;
  role?: string;
  label?: string;
  text?: string;
  exact?: boolean;
  total?: boolean;
  column?: number;
  within?: Place;
}

export interface Condition extends Place {
  absent?: boolean;
  url?: string;
  that?: Query;
  message?: string;
}

export interface Extract extends Place {
  attribute?: string;
  pattern?: string;
  number?: boolean;
  optional?: boolean;
  list?: Place;
  table?: Place;
  empty?: Place;
  fields?: Record<string, Extract>;
  limit?: number;
}

export interface Token {
  local_storage?: string;
  session_storage?: string;
  cookie?: string;
  css?: string;
  attribute?: string;
  pick?: Query;
  header?: string;
  scheme?: string;
}

export interface Http {
  url: string;
  method?: string;
  query?: Values | string;
  form?: Values | string;
  json?: unknown;
  headers?: Record<string, string>;
  csrf?: { cookie?: string; css?: string; attribute?: string; url?: string; header?: string; field?: string };
  token?: Token;
  cookies?: boolean;
  submit?: Place;
  accept?: number[];
  error?: Place;
  extract?: Extract;
  pick?: Query;
  optional?: boolean;
}

/** The answer to an HTTP step's request. */
export interface Fetched {
  url: string;
  /** What its links are relative to. */
  base: string;
  text: string;
  encoding: string;
  page?: Document;
}

/** Also has its details, under the name of its kind. */
export interface Step extends Values {
  kind: string;
  as?: string;
  if?: string;
  encoding?: string;
  timeout?: number;
  writes?: false;
  fresh?: false;
  frame?: Place[];
  popup?: true;
  sends?: string;
  reload?: true;
  optional?: true;
}

export interface Tool {
  /** An edit of the tool gives it a new one. */
  id: number;
  definition: Omit<ToolDefinition, "execute"> & { inputSchema: { properties: Values; required?: string[] } };
  adapter: string;
  base: string | null;
  /** Regular expressions for the origins that get the tool. */
  sites: string[];
  /** The other origins that its steps may reach. */
  origins: string[];
  /** Those of them that the person's settings forbid. */
  barred?: string[];
  /** The URL must match one regular expression of each list. */
  match: string[][];
  steps: Step[];
  output: Query | null;
  script?: (input: Values, options: { signal: AbortSignal }) => Promise<unknown>;
}

export interface Plan {
  tools: Tool[];
  /** Earlier versions, which calls that are under way still need. */
  retired: Tool[];
  /** Regular expressions for the names of secrets. */
  secret: { name: string; notName: string; inUrl: string };
  signIn: { path: string; title: string };
}

/** What stands in for the bridge in an exported extension. `check` and `approve` say why a call must not run. */
export interface Guards {
  check(schema: object, input: unknown): string | undefined;
  approve(tool: Tool["definition"], input: Values, signal?: AbortSignal): Promise<string | undefined>;
  tabs: {
    /** Has a new tab load `url` and do the remaining steps. `lost` says why there is no result. */
    open(
      url: string,
      progress: Progress,
      signal: AbortSignal,
    ): Promise<{ result?: unknown; lost?: string; progress?: Progress }>;
    /** `resume` runs if this document is in such a tab. With `keep`, the tab stays open. */
    serve(
      resume: (progress: Progress, report: Link["report"]) => Promise<{ result: unknown; keep: boolean }>,
    ): void;
  };
}

/** A run's way across page loads in an extension. The calling page has `open`, and the helper tab has `report`. */
export interface Carrier {
  open?: Guards["tabs"]["open"];
  report?: Link["report"];
}

/** What became of a request. A `status` of 0 means that no answer came. */
export interface Answer {
  status: number;
  /** The path at which its redirects ended. */
  redirectedTo?: string;
  error?: string;
}

/** A write that the page sent during a call. It has no `status` while it is under way. */
export interface Write extends Partial<Answer> {
  method: string;
  path: string;
  sameOrigin: boolean;
  /** The index of the step, the number of effects, the page's path and its error messages when it was sent. */
  step: number;
  effects: number;
  page: string;
  errors: string[];
  /** It is a form's submission, whose answer is the next document. */
  loads?: boolean;
  /** That document is the form's page again, with no redirect. */
  cameBack?: boolean;
}

/** All that is needed to carry a call on in another document. `bridge/adapters/call.py` reads it too. */
export interface Progress {
  tool: number;
  /** The first step that has not begun to act. */
  next: number;
  steps: number;
  values: Values;
  last?: unknown;
  effects: string[];
  /** An HTTP step is under way. */
  sending?: boolean;
  /** A step has sent the tab to another document. */
  leaving?: boolean;
  /** A later step checks whether this one's write was accepted. */
  checks?: boolean;
  /** The HTTP errors that this step takes as an answer. */
  accepts?: number[];
  /** Only where no bridge watches the network. */
  writes?: Write[];
}

/** What the input engine says. `drift` and `fault` are whole messages, and the other texts are about the element. */
export interface Reply {
  drift?: string;
  fault?: string;
  wrong?: string;
  unready?: string;
  invalid?: string;
  refused?: string;
  failed?: string;
  same?: boolean;
  value?: unknown;
  /** The call's values, which the runner adds so that an error can show them. */
  values?: Values;
}

/** The bridge's end of one call. */
export interface Link {
  ask(request: { at: number; wants: string; text?: string }): Promise<Reply>;
  report(progress: Progress): void;
  beforeSubmit(form: HTMLFormElement, button: HTMLButtonElement | undefined, url: string): void;
}

/** What a step may use. */
export interface Scope {
  link?: Link;
  tool: Tool;
  values: Values;
  signIn: Plan["signIn"];
}
