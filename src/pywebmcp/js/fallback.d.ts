// How the fallback's scripts fit together.

/** `number` is 0 for what cannot be acted on, and `role` is empty for plain text. */
type Line = [depth: number, number: number, role: string, name: string, details: string];

interface Step {
  action: "click" | "type" | "select" | "press" | "scroll";
  text: string;
  /** The document is a frame's, so what is in its view may be out of the tab's. */
  framed: boolean;
  /** The tools whose forms need nobody's approval. */
  free: string[];
}

/** labels.js, which Python puts in the scope of outline.js and of the adapters' runner. */
declare function labels(): {
  tidy(text: unknown): string;
  wordsOf(node: Node): string;
  labelOf(element: Element): string;
};

interface Outline {
  read(): string;
  numberOf(element: Element): number;
  element(number: number): Element | undefined;
  nameOf(element: Element): string;
  describe(element: Element): string;
  /** Draws dots in the password fields that have been switched to plain text. */
  veil(on: boolean): void;
}
