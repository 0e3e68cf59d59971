"""What selections mean: the needs board and pause by gaze. No Qt, thread or clock."""
