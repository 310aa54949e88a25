// How the bridge's scripts in a document fit together.

/** How a call ended in the page. `core/events.py` lists the kinds. */
type Answer = [kind: string, text?: string | null, idle?: boolean];

/** The scripts that `agent.js` is made of. */
interface Parts {
  runtimes(changed: () => void, wording: Wording, first: boolean): Runtimes;
  controls(secretPatterns: string[]): Controls;
  attribution(report: (id: string, event: string) => void): Attribution;
  observer(controls: Controls, report: (id: string, event: string, values?: object) => void): Observer;
  prompts(attribution: Attribution, observer: Observer): void;
  requests(attribution: Attribution, observer: Observer): Requests;
  forms(
    wording: Wording,
    controls: Controls,
    attribution: Attribution,
    observer: Observer,
    requests: Requests,
  ): Forms;
}

/** What the agent gives the adapters' runner. */
interface Bridge {
  report(id: string, progress: object): void;
  /** A step is about to send a form of a page that it has fetched. */
  beforeSubmit(id: string, form: HTMLFormElement, button: HTMLButtonElement | undefined, url: string): void;
  /** Runs the steps that are left after a page load. */
  resume(id: string, steps: () => Promise<Answer>): Promise<Answer>;
}

/** One `modelContext`, with its differences from the others worked out. */
interface Runtime {
  context: ModelContext;
  native: boolean;
  /** The tools that this document registered. */
  tools(): Promise<ListedTool[]>;
  execute(tool: ListedTool, input: string, signal: AbortSignal): Promise<unknown>;
  keepsHints(): Promise<boolean>;
}

/** A tool that we saw the page register with the browser's own runtime. */
interface Watched {
  definition: ToolDefinition;
  /** How often its `execute` has been entered, by anyone. */
  entered: number;
  /** Our calls that have not reached `execute` yet. */
  expected: Expected[];
  /** How it was registered. */
  made?: { trace: Error; exposedTo: unknown };
  execute: ToolDefinition["execute"];
}

interface Expected {
  input: string;
  signal: AbortSignal;
  /** False once the call's time is up. */
  mayStart(): boolean;
  /** Runs the tool as this call's work. */
  run(work: () => unknown): Promise<unknown>;
  /** Hears how the tool's own function ended, and keeps that as `answer`. */
  end(answer: Answer): void;
  answer?: Answer;
}

interface Runtimes {
  all(): Runtime[];
  watched(name: string): Watched | undefined;
  /** Whether the page has said that it is still registering. */
  registering(): boolean;
  failures: string[];
  history: { firstAt: number; announced: boolean; removals: Map<string, number> };
}

/** Who began the work that a task carries on. */
interface Initiator {
  /** The ids of our calls that it works for. */
  calls: string[];
  /** When that work began, as `Date.now()`. */
  since: number;
  /** When the first of the timers was set that, one after another, led to this task. */
  timersSince?: number;
  /** The person's key or pointer began it. */
  person?: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: the arguments and results of wrapped browser functions
type Untyped = any;

interface Attribution {
  current(): Initiator;
  currentEvent(): Event | undefined;
  enter(initiator: Initiator): Initiator;
  /** Makes the rest of this task work for that call too. */
  join(id: string): void;
  /** Runs work for that call alone. */
  within(id: string, work: () => unknown): Promise<unknown>;
  /** Runs work under the name that DevTools reports. */
  named<T>(initiator: Initiator, work: () => T): T;
  /** Counts a piece of work, until the returned function is called. */
  pending(initiator: Initiator, delay?: number): () => void;
  /** The same for a request, which is counted only for a moment. */
  briefly(initiator: Initiator): () => void;
  /** Counts a promise as work, and hands the initiator on to whoever waits for it. */
  follow<T>(promise: Promise<T>, initiator: Initiator): Promise<T>;
  listeners: WeakMap<object, Initiator>;
  wrap(
    owner: Untyped,
    name: string,
    around: (inner: () => Untyped, args: Untyped[], self: Untyped) => unknown,
  ): void;
  postTask(task: () => unknown, options?: { priority: string }): void;
  begin(id: string, isScript: boolean): void;
  isActive(id: string): boolean;
  /** Real input is this action's from now on. With "", it is the person's again. */
  act(id: string): void;
  /** A write of these calls has been answered. */
  wrote(ids: string[]): void;
  drained(id: string): Promise<void>;
  /** True if the call has left no work. Otherwise the bridge is told when it is idle. */
  answer(id: string): boolean;
  /** Tells the bridge anew when the call is idle. */
  recheck(id: string): void;
  end(id: string): void;
}

interface Observer {
  /** This call has no answer of its own, so the page's feedback will judge it. */
  watch(id: string): void;
  watches(id: string): boolean;
  forget(id: string): void;
  page(): object;
  tell(ids: string[], event: string, values?: object): void;
  beforeWrite(ids: string[]): void;
  beforeSubmit(ids: string[], form: HTMLFormElement, button?: HTMLButtonElement, url?: string): void;
  response(ids: string[], url: string, finalUrl: string, body: string, isHtml: boolean): void;
}

/** Holds back the writes of a call that needs a person's approval. */
interface Requests {
  hold(id: string): void;
  release(id: string): void;
  drop(id: string, milliseconds: number): void;
}

/** Says whether a form may be submitted. `bare` means by `form.submit()`. */
type SubmitGuard = (form: HTMLFormElement, button: HTMLButtonElement | undefined, bare: boolean) => boolean;

interface Wording {
  /** A tool's return value as the text that the browser would give. */
  text(value: unknown): string | null;
  /** Whatever was thrown, as a message. */
  message(error: unknown): string;
}

interface FormCall {
  form: HTMLFormElement;
  answer: Promise<Answer>;
  cancel(): void;
  review(): { values: object; stamp: number };
  submit(stamp: number): void;
}

interface Forms {
  guards: Set<SubmitGuard>;
  /** A capturing listener for `submit`, which applies the guards. */
  guardSubmit(event: Event): void;
  watchMarkup(): () => boolean;
  find(names: string[]): Map<string, HTMLFormElement>;
  passwords(form: HTMLFormElement): string[];
  call(
    id: string,
    form: HTMLFormElement,
    runtime: Runtime,
    tool: ListedTool,
    input: string,
    report: (event: "filled" | "pressed" | "submitted", values: object) => void,
  ): FormCall;
}
