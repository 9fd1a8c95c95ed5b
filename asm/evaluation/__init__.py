"""Artist-filtered cross-validation, its metrics and its report."""
