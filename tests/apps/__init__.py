"""Ordinary tasks in four real apps. `scripts/test-apps` installs the apps and runs the tasks."""
