// How the bridge's scripts in a document fit together.

/** How a call ended in the page. `core/calls.py` lists the kinds. */
type Answer = [kind: string, text?: string | null];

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

interface Lineage {
  /** The id of the call that the running script belongs to, or "". */
  current(): string;
  within(id: string, work: () => unknown): Promise<unknown>;
  /** Timers are followed only between these two. */
  begin(): void;
  end(): void;
}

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
  shadowOf(element: Element): ShadowRoot | undefined;
  watchTimers(): () => number | undefined;
  watchMarkup(): () => boolean;
  find(names: string[]): Map<string, HTMLFormElement>;
  passwords(form: HTMLFormElement): string[];
  call(
    form: HTMLFormElement,
    runtime: Runtime,
    tool: ListedTool,
    input: string,
    report: (event: "filled" | "submitted", values: object) => void,
  ): FormCall;
}
