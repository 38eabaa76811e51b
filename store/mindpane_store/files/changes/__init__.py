"""Record, apply and take back a change to other agents' files."""
