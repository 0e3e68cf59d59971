"""What a session or a replay leaves: tables, a summary and a report."""
