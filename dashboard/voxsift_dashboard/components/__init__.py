"""The pictures of the dashboard. They hold no application state: they draw, and report what the user does."""
