"""The trends store, its service and the dashboard."""
