"""Scheduled tasks: cron lines, the tasks, and the log of each task's runs."""
