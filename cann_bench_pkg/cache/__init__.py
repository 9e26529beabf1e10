"""The state that persists between builds: files, action results, digests and durations."""
