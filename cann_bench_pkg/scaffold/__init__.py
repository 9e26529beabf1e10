"""`cannpkg init`: creates a project, or imports its CMake settings."""
