"""C++ include scanning, and actions that run the host's compiler."""
