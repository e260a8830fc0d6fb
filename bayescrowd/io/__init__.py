"""Files to tables to data, saved fits, and the public data sets' addresses."""
