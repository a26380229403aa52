"""One reader a format. Each only finds the header and yields columns."""
