"""The report as a site that follows its runs."""
