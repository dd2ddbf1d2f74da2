"""What a fetch task writes: archive records and table rows, committed in parts and then published."""
