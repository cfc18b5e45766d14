"""What the end-to-end and peer tests share."""
