behaviour("the context is an EventTarget", true, () => document.modelContext instanceof EventTarget);
