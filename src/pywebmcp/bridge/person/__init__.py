"""Recording a task that a person does with their own mouse and keyboard."""
