"""The directories in a project that tools write, and that contain none of its sources."""

OUTPUT_DIRECTORIES = frozenset({"build", "build_out", "dist", "release", "tmplog_devkit"})
"""At the top of a project. At a deeper level, such a name may be a source directory."""

GENERATED_DIRECTORY_MARKERS = frozenset(
    {"pyvenv.cfg", "conda-meta", "CMakeCache.txt", "CACHEDIR.TAG"}
)
"""A directory that contains one of these is a Python environment, a CMake build or a cache."""
