"""What the dashboard knows and does, without any GUI library. Views only read it and call it."""
