"""Work across all state: doctor, backups, migrations, the secret scan and erasure."""
