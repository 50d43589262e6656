"""From records to the summary, and from the summary to tables, figures and the report."""
