"""The parts of the schedule: cron lines, tasks, and the log that accounts for each slot."""
