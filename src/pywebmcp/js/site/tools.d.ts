// Types for pywebmcp's /webmcp/tools.js.

export interface Options {
  /** Gives the app's own headers for each request. A header whose value is null or undefined is left out. */
  headers?: () => AppHeaders | Promise<AppHeaders>;
  /** As in `fetch`. The default is "include", or "same-origin" if there is a `headers` callback. */
  credentials?: RequestCredentials;
}

export type AppHeaders = Record<string, string | null | undefined> | Headers | null | undefined;

export interface Tool<Input = Record<string, unknown>> {
  name: string;
  title?: string;
  description: string;
  inputSchema?: object;
  outputSchema?: object;
  annotations?: { readOnlyHint?: boolean; consequentialHint?: boolean; untrustedContentHint?: boolean };
  execute(input: Input, options: { signal: AbortSignal }): unknown;
}

/** Sets the options that are given, and reads the list again. Resolves once the tools are registered. */
export function configure(options: Options): Promise<void>;

/** Reads the server's list again. Resolves once the tools are registered. */
export function sync(): Promise<void>;

/** Registers a tool that runs in the browser alone. */
export function tool<Input = Record<string, unknown>>(
  definition: Tool<Input>,
  options?: { signal?: AbortSignal; exposedTo?: string[] },
): Promise<void>;

declare global {
  interface DocumentEventMap {
    "webmcp:result": CustomEvent<{ tool: string; input: unknown; result: unknown }>;
  }
  interface WindowEventMap {
    "webmcp:user": Event;
  }
}
