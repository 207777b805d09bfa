"""pgc timed against its peers."""
