"""Static checks for run-time failures in any operator package. Package content is never run."""
