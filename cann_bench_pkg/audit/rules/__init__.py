"""The checks, grouped by subject. `audit.catalog` describes their codes."""
