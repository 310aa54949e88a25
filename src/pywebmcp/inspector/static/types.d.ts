interface JSON {
  rawJSON(text: string): { rawJSON: string };
  isRawJSON(value: unknown): value is { rawJSON: string };
}

declare namespace Inspector {
  // biome-ignore lint/suspicious/noExplicitAny: a page's schema can hold anything
  type Loose = any;
  type Tool = { name: string; label: string; origin: string; description: string; hints: string[] };
  type Frame = { origin: string; top: boolean; tools: Tool[] };
  type Dialog = { id: string; type: string; message: string; origin: string; default: string };
  type Tab = { id: string; url: string; loading: boolean; frames: Frame[]; dialog: Dialog | null };
  type Browser = { tabs: Tab[]; current: string | null; lost: boolean; notices: string[] };
  type Step = { text: string; kept: boolean; savable: boolean };
  type Parameter = { key: string; name: string; step: number; value: string; secret: boolean };
  /** The optional parts come once the recording has stopped. */
  type Task = {
    id: number;
    busy: string;
    phase: "recording" | "review" | "picking";
    steps: Step[];
    name?: string;
    writes?: boolean;
    result?: string;
    parameters?: Parameter[];
  };
  type Target = { tab: string; name: string; origin: string };
  type Question = { id: string; text: string; input: string };
  type Finding = { source: string; level: string; id: string; place: string; reason: string; fix: string };
  type Call = {
    id: number;
    at: number;
    tab: string;
    origin: string;
    tool: string;
    ours: boolean;
    status: string;
    input: string;
    reason?: string;
    result?: string;
    ms?: number | null;
  };
  /** `read` gives undefined for a field that is left out. For a `draft`, it keeps text that is no value yet. */
  type Field = { node: HTMLElement; read: (draft?: boolean) => unknown; group?: boolean };
}
