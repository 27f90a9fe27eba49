"""report.html: what the robot saw, when it went wrong, and why."""
