type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** What `controls.js` gives `forms.js`. A control's state is its value, tick or selection as text. */
interface Controls {
  // biome-ignore lint/suspicious/noExplicitAny: a property's value or a method's result
  member(form: Element, key: keyof HTMLFormElement, ...args: unknown[]): any;
  elements(form: HTMLFormElement): (HTMLButtonElement | Control)[];
  fieldsOf(form: HTMLFormElement): Control[];
  submitButton(form: HTMLFormElement): HTMLButtonElement | undefined;
  valuesOf(form: HTMLFormElement): Record<string, unknown>;
  violations(form: HTMLFormElement): string;
  fingerprint(form: HTMLFormElement, button?: HTMLButtonElement): string;
  isPassword(element: Element): boolean;
  /** Whether it takes a password, a key, a code or a card's details. */
  isSecret(element: Element, label?: string): boolean;
  shadowOf(element: Element): ShadowRoot | undefined;
  setState(control: Control, state: string): void;
  nameOf(control: Control): string;
  stateOf(control: Control): string;
  original(control: Control): string;
  isTyped(control: Control, state: string): boolean;
  noteWritten(control: Control, before: string): void;
  restore(some: Control[]): void;
  disabledChoice(fields: Control[], input: Record<string, unknown>): string | undefined;
  prefill(given: Control[], input: Record<string, unknown>): string;
}
