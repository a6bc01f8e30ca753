"""Getting, renewing and revoking OAuth tokens."""
