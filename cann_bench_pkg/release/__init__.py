"""`cannpkg release`: builds, audits, installs, tests and rebuilds a package."""
