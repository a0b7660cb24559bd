"""The user's config, read by its schema."""
