// WebMCP as our scripts meet it: the union of its shapes in Chromium 150 to 160 and in polyfills.

interface ToolAnnotations {
  readOnlyHint?: boolean;
  consequentialHint?: boolean;
  untrustedContentHint?: boolean;
  debugging?: boolean;
}

interface ToolDefinition {
  name: string;
  title?: string;
  description: string;
  inputSchema?: object;
  outputSchema?: object;
  annotations?: ToolAnnotations;
  execute(input: Record<string, unknown>, options: { signal: AbortSignal }): unknown;
}

interface ListedTool {
  name: string;
  title?: string | null;
  description: string;
  inputSchema?: object | string | null;
  outputSchema?: object | string | null;
  annotations?: ToolAnnotations | null;
  origin?: string;
  window?: Window | null;
  source?: Window | null;
}

interface ModelContext extends EventTarget {
  registerTool(tool: ToolDefinition, options?: { signal?: AbortSignal; exposedTo?: string[] }): Promise<void>;
  getTools(options?: { fromOrigins?: string[] }): Promise<ListedTool[]>;
  executeTool(
    tool: ListedTool,
    input?: object | string,
    options?: { signal?: AbortSignal },
  ): Promise<unknown>;
  waitForToolsUntil?(promise: Promise<unknown>): void;
}

interface Document {
  readonly modelContext?: ModelContext;
}

interface SubmitEvent {
  readonly agentInvoked?: boolean;
  respondWith?(response: unknown): void;
}
