// The parts of Chromium's extension API that `relay.js` and `worker.js` use.

export interface Port {
  sender: { origin: string; tab: { id: number; index: number; windowId: number } };
  postMessage(message: object): void;
  disconnect(): void;
  // biome-ignore lint/suspicious/noExplicitAny: JSON
  onMessage: { addListener(listener: (message: any) => void): void };
  onDisconnect: { addListener(listener: () => void): void };
}

export interface Chrome {
  runtime: { connect(): Port; onConnect: { addListener(listener: (port: Port) => void): void } };
  tabs: {
    create(properties: object): Promise<{ id: number }>;
    get(id: number): Promise<{ status: string; active: boolean }>;
    update(id: number, properties: object): Promise<unknown>;
    remove(id: number): Promise<void>;
  };
}
