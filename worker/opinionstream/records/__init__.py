"""From bytes and files to records."""
